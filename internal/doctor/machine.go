package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/bundle"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/store"
)

// CheckConfig judges the settings that were read from path, or else the error in reading them.
func CheckConfig(path string, cfg *config.Config, err error) Finding {
	const check, remedy = "config", "Correct the file; `handoff config` lists every setting."
	if err == nil {
		err = cfg.CheckRoutes()
	}
	if err != nil {
		return Finding{check, Fail, err.Error(), remedy}
	}
	if faults := cfg.IdleProviders(); len(faults) > 0 {
		return Finding{check, Warn, faults[0].Error(), "This setting can work only in DSH."}
	}
	for name, u := range cfg.Upstreams {
		if u.APIKeyEnv != "" && os.Getenv(u.APIKeyEnv) == "" { // not quoted: it may be the key itself
			return Finding{check, Warn, "the variable that upstreams." + name + ".apiKeyEnv names is not set", "Export that server's key under that name."}
		}
	}
	if _, err := os.Stat(path); err != nil {
		return passed(check, "the defaults; there is no %s", path)
	}
	return passed(check, "%s", path)
}

// CheckStore judges the data folder. It neither creates nor upgrades a store.
func CheckStore(ctx context.Context, dir string) Finding {
	const check = "store"
	if err := checkWritable(dir); err != nil {
		return Finding{check, Fail, fmt.Sprintf("cannot write to %s: %v", dir, err), "Make it a folder that you can write to, or give another with --data."}
	}
	if !store.Exists(dir) {
		return passed(check, "none yet; it will be made in %s", dir)
	}
	health, err := store.Inspect(ctx, dir)
	if newer, ok := errors.AsType[*store.NewerFormatError](err); ok {
		detail := fmt.Sprintf("%s has format %d, and this version knows formats up to %d", dir, newer.Found, newer.Known)
		return Finding{check, Fail, detail, "Upgrade Handoff, or give another folder with --data."}
	} else if err != nil {
		return Finding{check, Fail, fmt.Sprintf("%s: %v", dir, err), "Run `handoff repair`, restore a backup, or give another folder with --data."}
	}
	return passed(check, "%s is sound: format %d, sessions %d, events %d, %.1f MB", dir, health.Format, health.Sessions, health.Events, float64(health.Bytes)/1e6)
}

// checkWritable makes a file in dir, or in the folder in which dir would be made.
func checkWritable(dir string) error {
	f, err := os.CreateTemp(dir, ".handoff-doctor-")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkWritable(parent)
	} else if err != nil {
		return errors.Unwrap(err) // the file's name means nothing
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// CheckDSH says which of DSH's profiles have the bundle. It finds nothing if DSH is not installed.
func CheckDSH() Report {
	const check = "dsh"
	web, _ := bundle.Profile{Name: "web"}.Status() // a fault in it is met again below
	var profiles []os.DirEntry
	if web.Dir != "" {
		profiles, _ = os.ReadDir(filepath.Dir(web.Dir)) // DSH may never have run
	}
	var report Report
	var active []string
	for _, profile := range profiles {
		name := profile.Name()
		if !profile.IsDir() || name == "node_modules" {
			continue
		}
		remedy := "Run `handoff dsh install --profile " + name + "`."
		switch status, err := (bundle.Profile{Name: name}).Status(); {
		case err != nil:
			report = append(report, Finding{check, Warn, err.Error(), "Mend the profile's package.json."})
		case status.Active && status.OtherBuild:
			report = append(report, Finding{check, Warn, "profile " + name + " has another build of Handoff, which may refuse this one's store", remedy})
		case status.Source != "" && status.Active:
			active = append(active, name)
		case status.Source != "":
			report = append(report, Finding{check, Warn, "profile " + name + " has Handoff, but not among its bundles", remedy})
		}
	}
	_, err := exec.LookPath("dsh")
	switch {
	case len(active) > 0:
		return append(report, passed(check, "Handoff is active in these profiles: %s", strings.Join(active, ", ")))
	case len(report) == 0 && (err == nil || len(profiles) > 0):
		return Report{passed(check, "no profile has Handoff; `handoff dsh install --profile NAME` adds it")}
	}
	return report
}
