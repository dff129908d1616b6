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
	// outputFilter matches redirections and pipes such as "| tail -20". Two commands
	// that differ only in those count as the same command.
	outputFilter = regexp.MustCompile(` *(?:2>&1|2>/dev/null|\| *(?:head|tail)(?: +-n)?(?: +-?\d+)?)`)
	fileWrite    = regexp.MustCompile(`^(?:cat|tee|echo|printf)\b.*?(?:[^2&>](>>?)|^tee) *['"]?([\w./~@+-]+)`)
	// detached matches a command that leaves a process running.
	detached     = regexp.MustCompile(`[^&>|]&(?:\s|$)|^docker .* -d\b`)
	undoing      = regexp.MustCompile(`^(?:(?:git )?rm|git restore|git checkout(?: HEAD)? --) `)
	substitution = regexp.MustCompile(`['"]\d*s[/|#]([^/|#]{4,})[/|#]([^/|#]*)`)
)

// readCommand reads a shell command, which may show or change a file.
func (a *reading) readCommand(command string) {
	command, a.InShell = strings.TrimSpace(command), true
	if match := changeOfFolder.FindStringSubmatch(command); match != nil {
		a.folder, a.Moves, command = moveTo(a.folder, strings.Trim(match[1], `"`)), true, cmp.Or(command[len(match[0]):], command)
	}
	line, rest, _ := strings.Cut(strings.TrimPrefix(command, "!"), "\n")
	line = line[:min(len(line), 1000)]
	a.repeatKey = keyOf(outputFilter.ReplaceAllString(line, "") + rest)
	command, written := a.readDocuments(command)
	a.Target = command
	if !strings.Contains(line, " ") && a.Tool == "" {
		a.repeatKey = 0 // such as scroll_down
	}

	stages := stagesOf(strings.TrimPrefix(command, "!"))
	a.Effect = Looks
	for _, stage := range stages {
		a.readStage(stage)
	}
	if len(stages) == 0 {
		return
	}
	if a.Setting == "" && detached.MatchString(command) {
		a.Setting, a.SettingName = command, a.Program
	}
	alone := len(stages) == 1
	switch write := fileWrite.FindStringSubmatch(line); {
	case written != nil && a.Effect != Looks:
		a.Files, a.AlsoWrites = written, true
	case write != nil && !strings.HasPrefix(write[2], "/dev/"):
		a.Kind, a.Files, a.wholeFile = Write, written, write[1] != ">>"
		if written == nil {
			a.Files = []string{write[2]}
		}
	case stages[0][0] == "sed" && alone && a.Effect != Looks:
		a.Kind, a.Files = Edit, []string{strings.Trim(stages[0][len(stages[0])-1], `'"`)}
		match := substitution.FindStringSubmatch(line)
		a.blind = match == nil || strings.ContainsAny(match[1], "*[")
		if !a.blind && !strings.Contains(match[2], match[1]) {
			a.removed = []string{strings.TrimSpace(strings.ReplaceAll(match[1], `\`, ""))}
		}
	case a.Effect != Looks:
		a.Files = nil
	case a.Files != nil:
		a.Kind, a.wholeFile = Read, alone && stages[0][0] == "cat"
	case stages[0][:1].has("rg grep find"), a.Program == "git diff", a.Program == "git show":
		a.Kind = Search
	}
}

var (
	// document matches the line that opens a here-document for a file or a script.
	// Its group is the word that ends it.
	document = regexp.MustCompile(`(?:^|&& |; )((?:cat|tee|\S*python3?|node)\b[^&;]*?<<-? *['"]?(\w+).*)`)
	// scriptFile matches a file that a script opens, and scriptWrite its writing.
	scriptFile  = regexp.MustCompile(`(?m)(?:open\(|Path\(|FileSync\(|^\w+ ?= ?)['"]([\w./-]+\.[a-z]{1,4})['"]`)
	scriptWrite = regexp.MustCompile(`write_text\(|writeFileSync\(|open\([^)]*, ?['"][wa]`)
)

// readDocuments returns a command without the text of the files and scripts in it,
// and the files that those write.
func (a *reading) readDocuments(command string) (short string, written []string) {
	const mostFiles = 16
	for len(written) < mostFiles && len(short) < targetBytes*4 && strings.Contains(command, "<<") {
		line, rest, _ := strings.Cut(command, "\n")
		short, command = short+line, rest
		opening := document.FindStringSubmatch(line[:min(len(line), 1000)])
		if opening == nil {
			short += "\n"
			continue
		}
		var text string
		text, command, _ = strings.Cut(rest+"\n", "\n"+opening[2]+"\n")
		short += " …\n"
		if write := fileWrite.FindStringSubmatch(opening[1]); write != nil {
			written, a.added = append(written, write[2]), linesLost(text, "")
		} else if scriptWrite.MatchString(text) {
			for _, file := range scriptFile.FindAllStringSubmatch(text, mostFiles) {
				written = append(written, file[1])
			}
		}
	}
	return strings.TrimSpace(short + command), slices.Compact(written)
}

// moveTo returns the folder that cd reaches from another.
func moveTo(from, to string) string {
	if path.IsAbs(to) || strings.HasPrefix(to, "~") {
		return to
	}
	return path.Join(from, to)
}

// shellWord matches a word with its quoted parts, or what separates two commands.
var shellWord = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|'[^']*'|>&|\\.|[^\s;&|])+|[;&|\n]`)

// stagesOf splits the start of a command into simple commands, each as its words.
// It stops at a here-document whose text is still there, as its lines are not commands.
func stagesOf(command string) (stages []words) {
	const mostRead = 2000 // bytes
	var stage words
	inDocument := false
	for _, word := range append(shellWord.FindAllString(command[:min(len(command), mostRead)], -1), "\n") {
		switch {
		case strings.Trim(word, ";&|\n") != "":
			inDocument = word != "…" && (inDocument || strings.HasPrefix(word, "<<"))
			if len(stage) > 0 || !strings.Contains(word, "=") && !slices.Contains([]string{"sudo", "time", "do", "then"}, word) {
				stage = append(stage, word)
			}
		case len(stage) > 0:
			stages, stage = append(stages, stage), nil
		}
		if inDocument && word == "\n" {
			break
		}
	}
	return stages
}

var (
	looking = regexp.MustCompile(`^(?:cat|sed|nl|head|tail|rg|grep|find|ls|wc|pwd|echo|printf|tree|stat|file|which|command|jq|awk|sort|uniq|cut|tr|diff|` +
		`test|true|cd|sleep|date|du|ps|curl|xargs|tee|mkdir|for|done|if|fi|#\S*|go (?:doc|list|env)|` +
		`git (?:add|status|diff|log|show|grep|blame|fetch|rev-\S+|ls-\S+|merge-base|remote -v|(?:stash|worktree) list|branch(?: -[-arv]\S*.*)?$)|` +
		`gh (?:api|search|\w+ (?:view|list|diff|status)))(?: |$)|[ -](?:help|version)\b`)
	acting = regexp.MustCompile(`^(?:rm|mv|cp|ln|chmod|kill|pkill|ssh|scp|nohup|` +
		`git (?:commit|push|pull|tag|merge|rebase|reset|restore|revert|cherry-pick|checkout|switch|stash|branch|worktree|clone|rm|mv|config)|` +
		`(?:gh api|curl) .*(?:-X ?(?:POST|PUT|PATCH|DELETE)|--method (?:POST|PUT|PATCH|DELETE)|mutation|body=|--data|-d ).*|` +
		`\S+ (?:\S+ )?(?:create|add|send|remove|close|delete|edit|comment|merge|publish|deploy|apply|install|uninstall|update|upgrade|start|stop|restart))(?: |$)`)
	checking = regexp.MustCompile(`^(?:\S+ ){0,3}\S*(?:test|lint|check|build|vet|tsc|mypy|clippy)`)
	// setting matches a command whose effect outlasts it. Its group names what is set.
	setting = regexp.MustCompile(`^(?:export (\w+)=|(?:source|\.) \S*(activate|env)|(conda) activate|(nvm|pyenv|rustup|kubectl|gcloud) (?:config )?(?:use|set|default)|` +
		`(git) (?:switch |checkout (?:-[bB] |[\w/-]+$)))`)
)

// readStage takes in one simple command. The one with the largest Effect gives the
// action its Program.
func (a *reading) readStage(stage words) {
	if len(stage) > 2 && stage[0] == "git" && stage[1] == "-C" {
		stage = append(words{"git"}, stage[3:]...)
	}
	stage = slices.DeleteFunc(slices.Clone(stage), func(word string) bool { return strings.HasPrefix(word, "2>") })
	if len(stage) == 0 {
		return
	}
	text, effect := strings.Join(stage, " "), Unclear
	looks := looking.MatchString(text) && (stage[0] != "sed" || !strings.Contains(text, " -i"))
	switch {
	case (!looks || stage[:1].has("gh curl")) && acting.MatchString(text):
		effect = Acts
	case looks:
		effect = Looks
	case checking.MatchString(text):
		effect = Checks
	}
	if effect > a.Effect || a.Program == "" {
		length := 2
		if len(stage) > 2 && (stage[1] == "run" || stage[1] == "-m") {
			length = 3
		}
		a.Effect, a.Program = effect, strings.Join(stage[:min(len(stage), length)], " ")
	}
	if match := setting.FindStringSubmatch(text); match != nil {
		a.Setting, a.SettingName = text, strings.Join(match[1:], "")
	}
	file := strings.Trim(stage[len(stage)-1], `'"`)
	if len(stage) > 1 && stage[:1].has("cat sed nl head tail") && strings.ContainsAny(file, "./") && !strings.ContainsAny(file, "*$ ") {
		a.Files = append(a.Files, file)
	}
	if undoing.MatchString(text) && !strings.Contains(text, "--staged") && !strings.Contains(text, "--cached") {
		for _, name := range stage {
			if strings.Contains(name, ".") {
				a.Undoes = append(a.Undoes, strings.Trim(name, `'"`))
			}
		}
	}
}
