package clients

import (
	"cmp"
	"strings"
)

// A toolKind is the job of a tool.
type toolKind int

const (
	otherTool    toolKind = iota
	shell                 // each command starts in the working folder
	lastingShell          // each starts where the last one ended
	poll                  // looks in on a running process
	stop                  // ends one
	readFile
	changeFile
	deleteFile
	renameFile
	question // its result is the person's answer
	loadSkill
	addTodo
	updateTodo
)

// A family is the kinds whose results have the same statuses.
type family int

const (
	anyTool family = iota
	shells
	fileTools
)

func (k toolKind) family() family {
	switch k {
	case shell, lastingShell, poll, stop:
		return shells
	case readFile, changeFile, deleteFile, renameFile:
		return fileTools
	default:
		return anyTool
	}
}

// kindsByWord gives the kind of a tool that has one of these words in its name. The first row counts.
var kindsByWord = []struct {
	kind  toolKind
	words map[string]bool
}{
	{otherTool, setOf("todo todos todowrite search grep glob list ls directory dir memory issue comment github gitlab")},
	{loadSkill, setOf("skill skills")},
	{shell, setOf("bash shell exec terminal command commands cmd pwsh powershell sh")},
	{deleteFile, setOf("delete remove rm unlink")},
	{renameFile, setOf("rename move mv")},
	{changeFile, setOf("write edit editor multiedit patch create replace insert append save diff update")},
	{readFile, setOf("read view open cat")},
}

var (
	nameWord = re(`[A-Z]?[a-z]+|[A-Z]+`)
	// delegates matches the name of a tool that starts a subagent, or waits for one.
	delegates = re(`(?i)agent$|^delegate|^workflow$`)
	// A tool that asks someone other than the person, such as a wiki, must not match.
	asksPerson = re(`(?i)^(?:ask|prompt|request|get)_?(?:the_?)?(?:user|human)(?:_?(?:input|questions?|feedback))?$|^(?:user|human)_?input$`)
)

func kindOf(tool string, args arguments) toolKind {
	if kind, ok := known.tools[tool]; ok {
		return kind
	} else if asksPerson.MatchString(tool) {
		return question
	}
	words := nameWord.FindAllString(tool, 12)
	for _, row := range kindsByWord {
		for _, word := range words {
			if !row.words[strings.ToLower(word)] {
				continue
			}
			// Some editors are one tool, whose "command" says whether it only looks.
			if row.kind == changeFile && args.text("command") == "view" {
				return readFile
			}
			return row.kind
		}
	}
	if _, hasPath := args.lookup(pathNames...); !hasPath && args.text("command", "cmd") != "" {
		return shell
	}
	return otherTool
}

// What agents call their arguments.
var (
	pathNames = []string{
		"file_path", "filePath", "path", "absolute_path", "target_file", "notebook_path", "relative_path",
		"filepath", "filename", "file_name", "fileName", "file", "source", "source_path", "old_path", "oldPath", "from", "src",
	}
	targetNames  = []string{"destination", "destination_path", "new_path", "newPath", "to", "dest", "dst", "target"}
	contentNames = []string{"content", "contents", "file_text", "text"}
	oldNames     = []string{"old_string", "oldString", "old_str", "oldText", "old_text", "old", "search"}
	newNames     = []string{"new_string", "newString", "new_str", "newText", "new_text", "new", "replace"}
	folderNames  = []string{"workdir", "cwd", "directory", "dir_path", "working_directory"}
	handleNames  = []string{"session_id", "cell_id", "task_id", "bash_id", "shell_id", "job_id", "id"}
	subjectNames = []string{"pattern", "query", "url", "description", "subject", "question", "name", "skill", "path"}
)

// actionsOf reads a call. The shell is in shellFolder if it keeps its own.
func actionsOf(call Call, folder, shellFolder string) (actions []*Action) {
	args := parseArguments(call.Arguments)
	for _, nested := range nestedCalls(call, args) {
		a := &Action{CallID: call.ID, Tool: nested.tool, arguments: nested.arguments, kind: kindOf(nested.tool, nested.arguments)}
		if a.kind == lastingShell {
			folder = cmp.Or(shellFolder, folder)
		}
		a.read(folder)
		actions = append(actions, a)
	}
	return actions
}

func (a *Action) read(folder string) {
	const briefBytes = 160
	subject := Mask(head(a.arguments.text(subjectNames...), 2*briefBytes))
	switch a.kind {
	case shell, lastingShell:
		if own := a.arguments.text(folderNames...); own != "" {
			folder = resolve(folder, own)
		}
		a.readCommand(commandIn(a.arguments), folder)
		subject = a.Command
	case readFile, changeFile, deleteFile, renameFile:
		a.Files = filesIn(a.kind, a.arguments, folder)
		if a.Sweeping = a.Files == nil && a.kind != readFile; a.Files != nil {
			subject = a.Files[0].Path
		}
	case poll, stop:
		subject = a.arguments.text(handleNames...)
	default:
		// Code, and whatever a subagent is asked to do, can change any file.
		_, a.Sweeping = a.arguments.lookup("code", "script", "subagent_type", "task")
		a.Sweeping = a.Sweeping || delegates.MatchString(a.Tool)
	}
	line := strings.Join(strings.Fields(a.Tool+" "+head(subject, briefBytes)), " ")
	a.Brief = strings.ToValidUTF8(line, "")
}

// commandIn returns the script that a shell call runs.
func commandIn(args arguments) string {
	if argv := args.texts("command", "cmd"); len(argv) == 3 && strings.HasPrefix(argv[1], "-") && strings.HasSuffix(argv[1], "c") {
		return argv[2] // as in bash -lc SCRIPT
	} else if argv != nil {
		for i, word := range argv {
			if strings.ContainsAny(word, " \n;&|<>") {
				argv[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
			}
		}
		return strings.Join(argv, " ")
	}
	return cmp.Or(args.text("command", "cmd", "script", "commands"), strings.Join(args.texts("commands"), "\n"), codeIn(args.text("input")))
}

var markdownCode = re("(?s)^(?:[^\n]*\n\n)?(?:```\\w*\n(.*)\n```|`(.*)`)\\s*$")

// codeIn returns a free-form argument without the Markdown that may be around it.
func codeIn(input string) string {
	if m := markdownCode.FindStringSubmatch(input); m != nil {
		return m[1] + m[2]
	}
	return input
}

// filesIn returns what the call of a file tool is to do.
func filesIn(kind toolKind, args arguments, folder string) (files []File) {
	if patch := args.text("input", "patch", "patchText"); kind == changeFile && strings.Contains(patch, patchOpening) {
		return patchedFiles(patch, folder)
	}
	paths := []string{args.text(pathNames...)}
	for _, item := range args.list("paths", "files", "file_paths") {
		paths = append(paths, cmp.Or(item.text(pathNames...), item.text("text")))
	}
	if input := codeIn(args.text("input")); kind == readFile && !strings.Contains(input, " ") {
		paths = append(paths, input)
	}
	for _, name := range paths {
		if !isPath(name) {
			continue
		}
		f := File{Path: resolve(folder, name)}
		switch to := args.text(targetNames...); {
		case kind == readFile:
			f.Op = Read
		case kind == deleteFile:
			f.Op = Deleted
		case kind == renameFile && isPath(to):
			f.Op, f.To = Renamed, resolve(folder, to)
		default:
			f.Op, f.Edits = Changed, editsIn(args)
			if _, partial := args.lookup("insert_line", "line", "start_line", "mode"); f.Edits == nil && !partial {
				f.Content, f.Written = args.lookup(contentNames...)
			}
		}
		files = append(files, f)
	}
	return files
}

var searchReplace = re(`(?ms)^[-<]{3,} SEARCH\n(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE`)

func editsIn(args arguments) (edits []Edit) {
	for _, item := range append(args.list("edits"), args) {
		if old, ok := item.lookup(oldNames...); ok {
			edits = append(edits, Edit{Old: old, New: item.text(newNames...), All: item["replace_all"] == true || item["replaceAll"] == true})
		}
	}
	for _, m := range searchReplace.FindAllStringSubmatch(args.text("diff"), -1) {
		edits = append(edits, Edit{Old: m[1], New: m[2]})
	}
	return edits
}
