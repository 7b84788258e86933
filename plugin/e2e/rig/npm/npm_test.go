package npm

import "testing"

func TestSupportedNodeVersions(t *testing.T) {
	for version, want := range map[string]bool{
		"v20.20.2\n": false, "v24.9.0\n": false, "v24.15.9\n": false, "v24.16.0\n": true, "v25.9.0\n": false,
		"v26.0.0\n": false, "v26.1.0\n": true, "v27.0.0\n": true, "": false,
	} {
		if got := supported(version); got != want {
			t.Errorf("supported(%q) = %v, want %v", version, got, want)
		}
	}
}
