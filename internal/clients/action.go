package clients

// An Action is what one call did. A script that calls several tools has one for each.
type Action struct {
	CallID string // empty if the call was written as text
	Tool   string
	// Brief is the tool and its main argument, as one short line with secrets masked.
	Brief string

	// Command is a shell command without a leading cd, and with secrets masked.
	Command string
	// Program names the first step of Command that does more than look, such as "go test".
	Program string
	// Folder is where Command ran, if that is known.
	Folder string
	// Sweeping is set if the call may have changed files that Files lacks.
	Sweeping bool

	// Files is what the call is to touch, and once it has ended, what it did touch.
	Files []File

	// The rest is known once there is a result.

	Outcome Outcome
	// Exit is the exit code, if the result gives one.
	Exit string
	// Telling is the line of output that best says how a failure or a test run ended.
	Telling string
	// Handle names the process that the call left running.
	Handle string
	// Todos is the whole to-do list after the call. It is nil if the call left the list alone.
	Todos []Todo
	// Skill is the skill that the call loaded.
	Skill string

	kind      toolKind
	arguments arguments
	steps     int    // how many commands Command has
	checks    bool   // whether one of them builds or tests
	endsIn    string // the shell's folder after Command
}

// An Outcome is how a call ended, by its result's own status.
type Outcome string

// The outcomes.
const (
	Pending   Outcome = ""
	Unknown   Outcome = "unknown" // it ended, and its result does not say how
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Refused   Outcome = "refused"
	Running   Outcome = "running"
)

// A File is one thing that a call did to one file. A deleted or renamed one may be a folder.
type File struct {
	// Path has forward slashes. It is absolute if the working folder is known.
	Path string
	Op   Op
	// To is the new path of a renamed file.
	To string
	// Unsure is set if the call may have stopped short of this.
	Unsure bool

	// Shown is set if the result is the file's text, or a range of its lines.
	Shown bool
	// Stub is set if the result only says that the file is as it was when last read.
	Stub bool
	// Written is set if Content is the file's whole new text.
	Written bool
	Content string
	// Edits are the replacements that make up a change, if they are known.
	Edits []Edit
}

// An Op is what was done to a file.
type Op string

// The operations.
const (
	Read    Op = "read"
	Changed Op = "changed"
	Renamed Op = "renamed"
	Deleted Op = "deleted"
)

// An Edit replaces the first Old in a file, or All of them, with New.
type Edit struct {
	Old, New string
	All      bool
}

// A Todo is an item of the agent's to-do list.
type Todo struct {
	ID, Text string
	// Status is in the agent's own words, such as "in_progress".
	Status string
}

var closedStatuses = setOf("completed complete done finished cancelled canceled skipped")

// Open reports whether the item is still to be done.
func (t Todo) Open() bool { return !closedStatuses[t.Status] }
