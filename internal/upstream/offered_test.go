package upstream

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestServesFollowsTheListAndOutlastsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{routes: routes{}}
		s := piped(t, Options{}, f)
		for _, step := range []struct {
			after time.Duration
			list  string
			want  bool
		}{
			{0, "401 {}", false},
			{0, `{"data":[{"id":"m:latest"}]}`, true},
			{0, `{"data":[]}`, true},
			{refreshAfter, "503 {}", true},
			{0, `{"data":[]}`, false},
		} {
			time.Sleep(step.after)
			f.set("/v1/models", step.list)
			if got := s.Serves(t.Context(), "m", nil); got != step.want {
				t.Errorf("%+v: got %t", step, got)
			}
		}
	})
}
