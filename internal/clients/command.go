package clients

import (
	"path"
	"slices"
	"strings"
)

// What programs do, by name, or by name and subcommand.
var (
	// preludes come before the program in a step.
	preludes = setOf("sudo time env nohup command exec if then else elif do while until ! { } npx bunx xargs")
	// viewers print the files that they are given, and searchers look in them.
	viewers   = setOf("cat head tail nl less more bat sed")
	searchers = setOf("grep egrep rg awk jq")
	harmless  = setOf(`cd pushd popd ls tree find fd pwd echo printf which type wc sort uniq cut tr diff cmp stat file du df date sleep true false
		test [ [[ for done fi esac case export set unset exit wait read ps pgrep kill pkill lsof uname whoami id basename dirname realpath
		readlink printenv mkdir mktemp xxd od column sha256sum shasum md5sum chmod
		git:status git:diff git:log git:show git:blame git:grep git:branch git:remote git:rev-parse git:rev-list git:ls-files git:ls-tree
		git:ls-remote git:cat-file git:describe git:config git:tag git:fetch git:add git:commit git:push git:merge-base git:reflog
		gh:api gh:run gh:issue go:version go:env go:list go:doc`)
	checkers = setOf(`pytest tox jest vitest mocha tsc mypy pyright ctest bats rspec phpunit unittest make make:test make:check make:build
		go:test go:build go:vet cargo:test cargo:build cargo:check cargo:clippy cargo:nextest npm:test npm:build pnpm:test pnpm:build yarn:test
		yarn:build bun:test deno:test mvn:test gradle:test gradlew:test dotnet:test dotnet:build mise:test mise:build just:test just:build`)
	// suites take a subcommand.
	suites = setOf("git gh go cargo npm pnpm yarn bun deno uv poetry pip make mise just docker kubectl mvn gradle gradlew dotnet")
	// taskRunners take "run" before the name of a task, which then counts as the subcommand.
	taskRunners = setOf("npm pnpm yarn bun mise")
	// valueOptions take the next word, which is then no file.
	valueOptions = setOf(`head:-n head:-c tail:-n tail:-c sed:-e sed:-f nl:-w nl:-s nl:-b awk:-F awk:-v awk:-f jq:--arg git:-C git:-c make:-C make:-j
		grep:-e grep:-A grep:-B grep:-C grep:-m grep:--include grep:--exclude rg:-e rg:-A rg:-B rg:-C rg:-m rg:-g rg:--glob rg:-t rg:--type
		perl:-e perl:-pe touch:-t touch:-d touch:-r`)

	leadingCd   = re(`^\s*cd\s+(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|]+)\s*(?:&&|;|\n)\s*`)
	assignment  = re(`^\w+=`)
	inPlace     = re(`^(?:-[a-zA-Z0]{0,3}i|--in-place)`)
	rewrites    = re(`^(?:--(?:fix|write|update\w*|snapshot-update|output)\b|-(?:delete|exec|execdir)$)`)
	programWord = re(`^[A-Za-z][\w.:+-]{0,23}$`)
)

// lost is the folder after a cd whose target cannot be told.
const lost = "\x00"

// readCommand fills in what a shell script is to do, when started in folder.
func (a *Action) readCommand(script, folder string) {
	a.Command, a.Folder = strings.TrimSpace(script), folder
	if cd := leadingCd.FindString(a.Command); len(cd) < len(a.Command) {
		a.Command = a.Command[len(cd):]
	}
	const longest = 2000 // bytes; the rest is a here-document or the like
	a.Command = strings.ToValidUTF8(Mask(head(a.Command, longest)), "")
	var outer []string // the folders around subshells
	branches := 0
	for _, s := range stepsOf(script) {
		if last := len(outer) - 1; s.after == ")" && last >= 0 {
			folder, outer = outer[last], outer[:last]
		} else if s.after == "(" {
			outer = append(outer, folder)
		}
		branches += s.opensBranch()
		c := parseStep(s, folder)
		if c.program == "cd" || c.program == "pushd" || c.program == "popd" {
			if folder = c.destination(); a.steps == 0 && folder != lost {
				a.Folder = folder
			}
		} else if c.program != "" || s.outputs != nil {
			a.addStep(c, branches > 0 || s.after == "||")
		}
	}
	if a.endsIn = folder; a.steps == 1 && len(a.Files) == 1 && a.Files[0].Op == Read {
		return
	}
	for i := range a.Files {
		a.Files[i].Shown = false // the output holds more than this file
	}
}

// opensBranch returns 1 for a step that starts a conditional, and -1 for one that ends it.
func (s step) opensBranch() int {
	if len(s.words) == 0 {
		return 0
	}
	switch s.words[0].text {
	case "if", "case":
		return 1
	case "fi", "esac":
		return -1
	}
	return 0
}

func (a *Action) addStep(c *invocation, conditional bool) {
	a.steps++
	c.findFiles()
	for _, f := range c.files {
		f.Unsure = conditional
		a.Files = append(a.Files, f)
	}
	key := c.program
	if c.subcommand != "" {
		key += ":" + strings.SplitN(c.subcommand, ":", 2)[0]
	}
	rewriting := slices.ContainsFunc(c.options, rewrites.MatchString)
	a.checks = a.checks || checkers[key]
	a.Sweeping = a.Sweeping || c.unnamed || rewriting || !c.understood && !harmless[key] && !checkers[key]
	acts := !c.understood && !harmless[key] || key == "git:commit" || key == "git:push"
	if a.Program == "" && acts && programWord.MatchString(c.program) {
		if a.Program = strings.TrimSpace(c.program + " " + c.subcommand); c.runs {
			a.Program = strings.Replace(a.Program, " ", " run ", 1)
		}
	}
}

// An invocation is a step, read as a program with options and operands.
type invocation struct {
	step
	folder              string
	program, subcommand string
	runs                bool // whether "run" comes between them
	options             []string
	operands            []word

	files []File
	// understood is set if the program changes only its operands, and unnamed if some of those are unknown.
	understood, unnamed bool
}

func parseStep(s step, folder string) *invocation {
	c := &invocation{step: s, folder: folder}
	words := s.words
	for len(words) > 0 {
		name := path.Base(words[0].text)
		if skip := launcher(name, words); skip > 0 {
			c.unnamed, words = c.unnamed || name == "xargs", words[skip:]
			continue
		}
		c.program, words = name, words[1:]
		break
	}
	for i := 0; i < len(words); i++ {
		switch text := words[i].text; {
		case strings.HasPrefix(text, "-"):
			c.options = append(c.options, text)
			if valueOptions[c.program+":"+text] {
				if i++; text == "-C" && suites[c.program] && i < len(words) {
					c.folder = c.folderAt(words[i])
				}
			}
		case c.subcommand == "" && text == "run" && taskRunners[c.program]:
			c.runs = true
		case suites[c.program] && c.subcommand == "" && programWord.MatchString(text):
			c.subcommand = text
		case text != "":
			c.operands = append(c.operands, words[i])
		}
	}
	c.unnamed = c.unnamed && !viewers[c.program] && !searchers[c.program] && !harmless[c.program]
	return c
}

// launcher returns how many of words only lead up to the program.
func launcher(name string, words []word) int {
	switch {
	case preludes[name] || assignment.MatchString(words[0].text) || strings.HasPrefix(name, "-"):
		return 1
	case len(words) < 3:
		return 0
	case name == "timeout", (name == "uv" || name == "poetry") && words[1].text == "run", strings.HasPrefix(name, "python") && words[1].text == "-m":
		return 2
	}
	return 0
}

func (c *invocation) destination() string {
	if len(c.operands) != 1 {
		return lost
	}
	return c.folderAt(c.operands[0])
}

func (c *invocation) folderAt(w word) string {
	if folder, ok := c.locate(w); ok {
		return folder
	}
	return lost
}

func (c *invocation) locate(w word) (string, bool) {
	file := resolve(c.folder, w.text)
	return file, w.literal && isPath(w.text) && (c.folder != lost || IsAbs(w.text))
}

func (c *invocation) touch(op Op, words ...word) {
	for _, w := range words {
		if file, ok := c.locate(w); !ok {
			c.unnamed = c.unnamed || op != Read
		} else if !strings.HasPrefix(file, "/dev/") {
			c.files = append(c.files, File{Path: file, Op: op})
		}
	}
}

// afterScript returns the operands that follow a program's script or pattern.
func (c *invocation) afterScript() []word {
	given := func(option string) bool {
		return option == "-e" || option == "-pe" || option == "-f" && c.program != "rg"
	}
	if len(c.operands) == 0 || slices.ContainsFunc(c.options, given) {
		return c.operands
	}
	return c.operands[1:]
}

func (c *invocation) findFiles() {
	program := c.program
	if program == "git" && (c.subcommand == "mv" || c.subcommand == "rm" && !slices.Contains(c.options, "--cached")) {
		program = c.subcommand
	}
	c.understood = true
	switch {
	case (program == "sed" || program == "perl") && slices.ContainsFunc(c.options, inPlace.MatchString):
		files := c.afterScript()
		c.unnamed = c.unnamed || len(files) == 0
		c.touch(Changed, files...)
	case program == "sed":
		c.touch(Read, c.afterScript()...)
	case viewers[program]:
		c.touch(Read, c.operands...)
	case searchers[program]: // their operands may be folders
		c.touch(Read, slices.DeleteFunc(slices.Clone(c.afterScript()), func(w word) bool { return !hasExtension(w.text) })...)
	case program == "rm" || program == "unlink" || program == "rmdir":
		c.touch(Deleted, c.operands...)
	case program == "touch" || program == "tee":
		c.touch(Changed, c.operands...)
	case program == "mv" || program == "cp":
		c.transfer(program == "mv")
	case program == "apply_patch" && c.folder != lost:
		c.files = patchedFiles(c.input.text, c.folder)
	default:
		c.understood = program == ""
	}
	if len(c.files) == 1 && c.files[0].Op == Read && c.outputs == nil {
		c.files[0].Shown = viewers[program] && (program != "sed" || slices.Contains(c.options, "-n"))
	}
	c.touch(Changed, c.outputs...)
	if program == "cat" && len(c.files) == 1 && c.operands == nil && c.replaces && c.input.literal {
		c.files[0].Written, c.files[0].Content = true, c.input.text
	}
}

// transfer reads the operands of mv or cp.
func (c *invocation) transfer(moves bool) {
	last := len(c.operands) - 1
	if last < 1 || slices.Contains(c.options, "-t") {
		c.unnamed = true
		return
	}
	target := c.operands[last]
	for _, source := range c.operands[:last] {
		from, knownSource := c.locate(source)
		to, knownTarget := c.locate(target)
		if last > 1 || strings.HasSuffix(target.text, "/") || strings.HasSuffix(target.text, ".") ||
			hasExtension(from) && path.Ext(to) == "" {
			to = path.Join(to, path.Base(from))
		}
		switch {
		case !knownSource || !knownTarget || !moves && !hasExtension(to):
			c.unnamed = true
		case moves:
			c.files = append(c.files, File{Path: from, Op: Renamed, To: to})
		default:
			c.files = append(c.files, File{Path: to, Op: Changed})
		}
	}
}
