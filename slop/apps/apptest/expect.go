package apptest

import (
	"fmt"
	"strings"
	"testing"
)

// Contains fails the test unless got, as printed, holds each of the texts.
func Contains(t testing.TB, got any, texts ...string) {
	t.Helper()
	printed := fmt.Sprint(got)
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			t.Errorf("got %.5000s, want %q in it", printed, text)
		}
	}
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
