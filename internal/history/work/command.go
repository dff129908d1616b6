package work

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	changeOfFolder = regexp.MustCompile(`^cd +("[^"]*"|\S+) *(?:&&|;|\n|$)\s*`)
	// outputFilter matches the ways in which two runs of one command may differ.
	outputFilter = regexp.MustCompile(` *(?:2>&1|2>/dev/null|\| *(?:head|tail)(?: +-n)?(?: +-?\d+)?)`)
	fileWrite    = regexp.MustCompile(`^(?:cat|tee|echo|printf)\b.*?(?:[^2&>](>>?)|^tee) *['"]?([\w./~@+-]+)`)
	undoing      = regexp.MustCompile(`^(?:(?:git )?rm|git restore|git checkout(?: HEAD)? --) `)
	substitution = regexp.MustCompile(`['"]\d*s[/|#]([^/|#]{4,})[/|#]([^/|#]*)`)
)

// readCommand reads a shell command, which may show or change a file.
func (a *Action) readCommand(command string) {
	command, a.inShell = strings.TrimSpace(command), true
	if strings.HasPrefix(command, "cd ") {
		if match := changeOfFolder.FindStringSubmatch(command); match != nil {
			a.movesTo, command = path.Join(a.Folder, match[1]), cmp.Or(command[len(match[0]):], command)
			a.Folder = a.movesTo
		}
	}
	line, rest, _ := strings.Cut(strings.TrimPrefix(command, "!"), "\n")
	line = line[:min(len(line), 1000)]
	a.Target = command
	if a.repeatKey = outputFilter.ReplaceAllString(line, "") + rest; !strings.Contains(line, " ") && a.Tool == "" {
		a.repeatKey = "" // such as scroll_down
	}

	stage, _, piped := strings.Cut(line, " | ")
	fields := strings.Fields(stage)
	if len(fields) == 0 {
		return
	}
	a.deed = words(fields[:min(len(fields), 3)]).has("create commit push merge publish deploy comment")
	if own, _, _ := strings.Cut(line, " && "); undoing.MatchString(own) && !strings.Contains(own, "--staged") && !strings.Contains(own, "--cached") {
		for name := range strings.FieldsSeq(own) {
			if strings.Contains(name, ".") {
				a.Undoes = append(a.Undoes, strings.Trim(name, `'";`))
			}
		}
	}
	file := strings.Trim(fields[len(fields)-1], `'"`)
	single := rest == "" && !strings.Contains(line, "&&") && !strings.Contains(line, "; ")
	switch write := fileWrite.FindStringSubmatch(line); {
	case write != nil && !strings.HasPrefix(write[2], "/dev/"):
		a.Kind, a.Files, a.wholeFile = Write, []string{write[2]}, write[1] != ">>"
		if strings.Contains(line, "<<") {
			a.Target = line
		}
	case fields[0] == "sed" && single && slices.ContainsFunc(fields, func(f string) bool { return strings.HasPrefix(f, "-i") }):
		a.Kind, a.Files = Edit, []string{file}
		match := substitution.FindStringSubmatch(line)
		a.blind = match == nil || strings.ContainsAny(match[1], "*[")
		if !a.blind && !strings.Contains(match[2], match[1]) {
			a.Removed = []string{strings.TrimSpace(strings.ReplaceAll(match[1], `\`, ""))}
		}
	case !single:
	case words(fields[:1]).has("cat sed nl head tail") && strings.ContainsAny(file, "./"):
		a.Kind, a.Files, a.wholeFile = Read, []string{file}, fields[0] == "cat" && !piped
	case words(fields[:1]).has("rg grep find"),
		fields[0] == "git" && len(fields) > 1 && words(fields[1:2]).has("diff show grep blame"):
		a.Kind = Search
	}
}
