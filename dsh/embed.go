// Package dsh holds the DSH bundle, so that the binary can install it.
package dsh

import "embed"

// Files is the npm package, without binaries.
//
//go:embed package.json cordis.patch.yml README.md LICENSE lib/*.js
var Files embed.FS
