package tokens

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // each registers its format
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	_ "golang.org/x/image/webp"

	"winnow/internal/models"
)

const (
	// MediaAllowance is the estimate for a file whose size is unknown, and for a
	// page of a PDF: what GPT-4o takes for a screenshot.
	MediaAllowance = 1105
	// soundBytes is about a token of speech in a compressed file.
	soundBytes = 1600
	// An image whose size cannot be read is taken for a screenshot.
	screenWidth, screenHeight = 1920, 1080
)

var variants sync.Map // by the encoding and the formula

// withImages returns the one Encoding that counts text as e does, and images by
// a formula. Counts that are remembered go by its address.
func (e *Encoding) withImages(images models.Images) *Encoding {
	if images == e.images {
		return e
	}
	known, _ := variants.LoadOrStore([2]any{e, images}, &Encoding{Name: e.Name, count: e.count, images: images})
	variant, _ := known.(*Encoding)
	return variant
}

var bareBase64 = regexp.MustCompile(`^[A-Za-z0-9+/]{32}`)

// IsData reports whether a string is a file in base64, bare or as a data URL.
func IsData(text string) bool {
	return len(payload(text)) < len(text) || bareBase64.MatchString(text) && !strings.ContainsAny(text, " .,:")
}

func payload(data string) string {
	if header, rest, _ := strings.Cut(data, ","); strings.HasPrefix(header, "data:") && strings.HasSuffix(header, ";base64") {
		return rest
	}
	return data
}

// imageSize goes by the content, since clients often send the wrong media type.
func imageSize(data string) (width, height int, ok bool) {
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(payload(data))))
	if err != nil || size.Width <= 0 || size.Height <= 0 {
		return screenWidth, screenHeight, false
	}
	return size.Width, size.Height, true
}

// Image estimates the tokens of an image by the model's formula. It reads the
// size from the header of data for which [IsData] holds, and never fetches a link.
func (e *Encoding) Image(data, detail string) int {
	width, height, _ := imageSize(data)
	return e.images.Tokens(width, height, detail)
}

var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

// Data estimates a file of any kind. One that is known to be a medium, such as a
// sound, is not read to the model byte by byte; any other may be.
func (e *Encoding) Data(data string, medium bool) int {
	if width, height, ok := imageSize(data); ok {
		return e.images.Tokens(width, height, "")
	}
	file, err := base64.StdEncoding.DecodeString(payload(data))
	switch {
	case bytes.HasPrefix(file, []byte("%PDF")):
		return MediaAllowance * max(len(pdfPage.FindAllIndex(file, -1)), 1)
	case !medium:
		return len(data) / 4
	case err == nil && utf8.Valid(file) && !bytes.Contains(file, []byte{0}):
		return e.Count(string(file))
	}
	return max(len(file)/soundBytes, MediaAllowance)
}
