package store

import "time"

func init() { readerPatience = 300 * time.Millisecond }
