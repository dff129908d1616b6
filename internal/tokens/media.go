package tokens

import (
	"encoding/base64"
	"image"
	_ "image/gif" // each registers its format
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp"
)

// MediaAllowance is the estimate for a part whose size cannot be read: the
// cost of a screenshot of six tiles.
const MediaAllowance = imageBase + 6*tileTokens

// OpenAI's formula for GPT-4o.
const (
	imageBase    = 85
	tileTokens   = 170
	tileSide     = 512
	maxLongSide  = 2048
	maxShortSide = 768
)

// Image estimates the tokens of the image at url. It reads the size from the
// header of a data URL, and never fetches any other.
func Image(url, detail string) int {
	if detail == "low" {
		return imageBase
	}
	size, ok := imageSize(url)
	if !ok {
		return MediaAllowance
	}
	long, short := int64(max(size.Width, size.Height)), int64(min(size.Width, size.Height))
	if long > maxLongSide {
		long, short = maxLongSide, max(1, short*maxLongSide/long)
	}
	if short > maxShortSide {
		long, short = long*maxShortSide/short, maxShortSide
	}
	tiles := func(side int64) int { return int(side+tileSide-1) / tileSide }
	return imageBase + tileTokens*tiles(long)*tiles(short)
}

// imageSize goes by the content, since clients often send the wrong media type.
func imageSize(url string) (size image.Config, ok bool) {
	header, data, _ := strings.Cut(url, ",")
	if !strings.HasPrefix(header, "data:") || !strings.HasSuffix(header, ";base64") {
		return size, false
	}
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	return size, err == nil && size.Width > 0 && size.Height > 0
}
