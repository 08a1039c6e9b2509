package tokens

import "testing"

func TestMeterLearnsOnlyFromPlausibleCounts(t *testing.T) {
	known := Meter{1000, 1200}
	for _, tt := range []struct {
		name  string
		meter Meter
		want  int
	}{
		{"nothing known", Meter{}, 1000},
		{"a count", Meter{}.Observe(2000, 2600), 1300},
		{"a newer count", known.Observe(2000, 1800), 900},
		{"a tiny prompt", known.Observe(100, 190), 1200},
		{"no usage", known.Observe(2000, 0), 1200},
		{"a truncated prompt", known.Observe(9000, 4096), 1200},
		{"a total over calls", Meter{}.Observe(2000, 6000), 1000},
		{"a sudden jump", known.Observe(2000, 4200), 1200},
		{"a refusal", known.Refused(2000, 6000), 3375},
		{"a refusal that says nothing new", known.Refused(2000, 2100), 1200},
	} {
		if got := tt.meter.Tokens(1000); got != tt.want || tt.meter.Estimate(got) != 1000 {
			t.Errorf("%s: got %d and back %d, want %d", tt.name, got, tt.meter.Estimate(got), tt.want)
		}
	}
}

func TestMarginGrowsWithWhatIsUncounted(t *testing.T) {
	counted, half, none := Meter{8000, 8000}.Margin(8000), Meter{6000, 6000}.Margin(8000), Meter{}.Margin(8000)
	if counted <= 0 || counted >= half || half >= none {
		t.Errorf("margins %d, %d and %d do not rise", counted, half, none)
	}
}

func TestTruncated(t *testing.T) {
	for reported, want := range map[int]bool{0: false, 10: false, 4096: true, 9000: false} {
		if got := (Meter{}).Truncated(10000, reported); got != want {
			t.Errorf("%d of 10000: got %t", reported, got)
		}
	}
}
