package main

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// A folder takes what a trial leaves for a person to read.
type folder string

func (f folder) write(name, text string) error {
	return os.WriteFile(filepath.Join(string(f), name), []byte(text), 0o600)
}

func (f folder) writeJSON(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return f.write(name, string(text)+"\n")
}
