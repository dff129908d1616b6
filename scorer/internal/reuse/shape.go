package reuse

import (
	"strings"

	"winnow/scorer/items"
)

var characterGroups = [...]string{
	"\x00", " \t", "abcdefghijklmnopqrstuvwxyz_", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789",
	`"'`, "`", "(", ")", "[]{}", "=", ":", ",;", ".?!", "/", "#", "-+*",
}

const characterLevels = len(characterGroups) + 1

var characterTable = func() (table [256]uint8) {
	for group, members := range characterGroups {
		for _, c := range []byte(members) {
			table[c] = uint8(group + 1)
		}
	}
	return table
}()

// characterLevel grades a byte by its group; level 0 is any other, and the zero
// byte stands for the edge of a line.
func characterLevel(c byte) int { return int(characterTable[c]) }

// The shapes of values.
const (
	wholeNumber = iota
	decimal
	dateOrVersion
	filePath
	fileName
	otherPath
	mostlyDigits
	dotted
	constant
	snakeCase
	camelCase
	otherShape

	shapeLevels
)

func shape(value string) int {
	var small, capitals, digits int
	for i := range len(value) {
		small += level(value[i]-'a' < 26)
		capitals += level(value[i]-'A' < 26)
		digits += level(value[i]-'0' < 10)
	}
	slash, file := strings.Contains(value, "/"), items.NamesFile(value)
	switch {
	case digits == len(value):
		return wholeNumber
	case digits == len(value)-1 && strings.Contains(value, "."):
		return decimal
	case small+capitals == 0:
		return dateOrVersion
	case slash && file:
		return filePath
	case file:
		return fileName
	case slash:
		return otherPath
	case 4*digits >= len(value):
		return mostlyDigits
	case strings.Contains(value, "."):
		return dotted
	case small == 0:
		return constant
	case strings.Contains(value, "_"):
		return snakeCase
	case digits == 0:
		return camelCase
	}
	return otherShape
}
