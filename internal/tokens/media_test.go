package tokens

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"testing"
)

func dataURL(file []byte) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(file)
}

func picture(t testing.TB, format string, width, height int) []byte {
	t.Helper()
	var file bytes.Buffer
	var err error
	bounds := image.Rect(0, 0, width, height)
	switch format {
	case "png":
		err = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, image.NewGray(bounds))
	case "jpeg":
		err = jpeg.Encode(&file, image.NewGray(bounds), nil)
	case "gif":
		err = gif.Encode(&file, image.NewPaletted(bounds, palette.Plan9), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// The headers of the three kinds of WebP file, each 600 by 20 pixels.
const (
	webpLossy    = "RIFF\x16\x00\x00\x00WEBPVP8 \x0a\x00\x00\x00\x10\x00\x00\x9d\x01\x2a\x58\x02\x14\x00"
	webpLossless = "RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f\x57\xc2\x04\x00\x00"
	webpExtended = "RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x10\x00\x00\x00\x57\x02\x00\x13\x00\x00"
)

func TestImage(t *testing.T) {
	tests := []struct {
		name, url, detail string
		want              int
	}{
		{"an icon", dataURL(picture(t, "png", 16, 16)), "", 255},
		{"a square, scaled to 768", dataURL(picture(t, "png", 1024, 1024)), "high", 765},
		{"scaled twice", dataURL(picture(t, "png", 2048, 4096)), "auto", 1105},
		{"a thin strip", dataURL(picture(t, "png", 9000, 1)), "", 765},
		{"only the header is read", dataURL(picture(t, "png", 513, 512)[:60]), "", 425},
		{"JPEG under the wrong media type", dataURL(picture(t, "jpeg", 600, 20)), "", 425},
		{"GIF", dataURL(picture(t, "gif", 20, 600)), "", 425},
		{"lossy WebP", dataURL([]byte(webpLossy)), "", 425},
		{"lossless WebP", dataURL([]byte(webpLossless)), "", 425},
		{"extended WebP", dataURL([]byte(webpExtended)), "", 425},
		{"low detail", dataURL(picture(t, "png", 600, 600)), "low", 85},
		{"a link", "https://example.com/a,b.png", "", MediaAllowance},
		{"not an image", dataURL([]byte("Good morning")), "", MediaAllowance},
		{"not base64", "data:image/png;base64,%%%", "", MediaAllowance},
		{"empty", "", "", MediaAllowance},
	}
	for _, tt := range tests {
		if got := O200k().Image(tt.url, tt.detail); got != tt.want {
			t.Errorf("%s: Image = %d, want %d", tt.name, got, tt.want)
		}
	}
}

func FuzzImage(f *testing.F) {
	for _, format := range []string{"png", "jpeg", "gif"} {
		f.Add(picture(f, format, 3, 2))
	}
	for _, header := range []string{webpLossy, webpLossless, webpExtended} {
		f.Add([]byte(header))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if got := O200k().Image(dataURL(file), ""); got < 255 || got > 1445 {
			t.Errorf("Image = %d, want the cost of 1 to 8 tiles", got)
		}
	})
}
