package bounded

import (
	"fmt"
	"io"
	"os"
)

// ReadFile reads a file of at most limit bytes, a whole number of MiB.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // the user named it
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, path, limit)
}

// ReadAll is [ReadFile] for an input that is open.
func ReadAll(input io.Reader, name string, limit int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(input, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20)
	}
	return content, err
}
