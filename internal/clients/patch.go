package clients

import "strings"

const patchOpening = "*** Begin Patch"

var patchOps = map[string]Op{"*** Add File": Changed, "*** Update File": Changed, "*** Delete File": Deleted}

// patchedFiles reads a patch in the format of apply_patch. Each hunk is an Edit.
func patchedFiles(patch, folder string) (files []File) {
	var before, after strings.Builder
	current := -1
	endHunk := func() {
		if current >= 0 && files[current].Written {
			files[current].Content += after.String()
		} else if current >= 0 && before.String() != after.String() {
			files[current].Edits = append(files[current].Edits, Edit{Old: before.String(), New: after.String()})
		}
		before.Reset()
		after.Reset()
	}
	for line := range strings.Lines(patch) {
		switch line[0] {
		case '+':
			after.WriteString(line[1:])
		case '-':
			before.WriteString(line[1:])
		case ' ', '\n':
			before.WriteString(strings.TrimPrefix(line, " "))
			after.WriteString(strings.TrimPrefix(line, " "))
		default:
			endHunk()
			verb, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if op, ok := patchOps[verb]; ok && isPath(name) {
				current, files = len(files), append(files, File{Path: resolve(folder, name), Op: op, Written: verb == "*** Add File"})
			} else if verb == "*** Move to" && current >= 0 && isPath(name) {
				files = append(files, File{Path: files[current].Path, Op: Renamed, To: resolve(folder, name)})
			}
		}
	}
	endHunk()
	return files
}
