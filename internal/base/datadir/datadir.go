// Package datadir finds the folder in which winnow keeps a user's files.
package datadir

import (
	"os"
	"path/filepath"
	"runtime"
)

// Path returns the path of a file in that folder, which may not exist yet.
func Path(name string) (string, error) {
	folder, err := userFolder()
	return filepath.Join(folder, "winnow", name), err
}

func userFolder() (string, error) {
	if folder := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(folder) {
		return folder, nil
	}
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir()
	case "windows":
		return os.UserCacheDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
