package tokens

// MediaAllowance is the estimate for a part whose size cannot be read.
const MediaAllowance = 1105

// Image estimates the tokens of the image at url, which may be a data URL.
func Image(_, detail string) int {
	if detail == "low" {
		return 85
	}
	return MediaAllowance
}
