package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tiktoken-go/tokenizer"
)

// The causes of uncached tokens.
const (
	preamble = iota
	injected
	newResults
	newMessages
	oldResults
	oldMessages
	causes
)

var causeNames = [causes]string{
	"tool definitions and system prompt", "messages with injected text", "new tool results", "new messages",
	"tool results sent again", "messages sent again",
}

// stateHeading is in all that either plugin puts before the user's message.
const stateHeading = "## SLOP Apps"

// A tally is uncached tokens by cause.
type tally [causes]int

func (t tally) total() (sum int) {
	for _, tokens := range t {
		sum += tokens
	}
	return sum
}

// A bill is what one plugin's conversation cost.
type bill struct {
	name          string
	calls, tokens int
	uncached      []tally // under each of the rules
}

func causeOf(b block, sentBefore bool) int {
	switch {
	case b.Role == "definition" || b.Role == "system":
		return preamble
	case b.Role == "user" && strings.Contains(b.Text, stateHeading):
		return injected
	case b.Role == "result" && sentBefore:
		return oldResults
	case b.Role == "result":
		return newResults
	case sentBefore:
		return oldMessages
	}
	return newMessages
}

func billOf(name string, requests []request) (bill, error) {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		return bill{}, err
	}
	counted := map[string]int{}
	count := func(text string) int {
		if _, known := counted[text]; !known {
			tokens, failure := codec.Count(text)
			counted[text], err = tokens, errors.Join(err, failure)
		}
		return counted[text]
	}
	total := bill{name: name, calls: len(requests), uncached: make([]tally, len(rules))}
	var previous request
	for i, r := range requests {
		if !slices.ContainsFunc(r, isMarked) {
			return bill{}, fmt.Errorf("the host put no cache_control in request %d", i+1)
		}
		for _, b := range r {
			total.tokens += count(b.Text)
		}
		for k, rule := range rules {
			served := rule.serve(requests[:i], r)
			for _, b := range r[served.blocks:] {
				total.uncached[k][causeOf(b, slices.ContainsFunc(previous, b.same))] += count(b.Text[served.bytes:])
				served.bytes = 0
			}
		}
		previous = r
	}
	return total, err
}

// report prints a Markdown table. Given the peer's bill too, it adds our share of it.
func report(w io.Writer, bills []bill) {
	const target = 0.5
	row := func(label string, targeted bool, figure func(bill) int) {
		fmt.Fprintf(w, "| %s |", label)
		for _, b := range bills {
			fmt.Fprintf(w, " %d |", figure(b))
		}
		if len(bills) > 1 {
			share, verdict := float64(figure(bills[0]))/float64(max(figure(bills[1]), 1)), ""
			if targeted && share <= target {
				verdict = fmt.Sprint(target, ": met")
			} else if targeted {
				verdict = fmt.Sprint(target, ": **missed**")
			}
			fmt.Fprintf(w, " %.2f | %s |", share, verdict)
		}
		fmt.Fprintln(w)
	}
	columns := []string{"20 turns, simulated cache", bills[0].name}
	if len(bills) > 1 {
		columns = append(columns, bills[1].name, "Share", "Target")
	}
	fmt.Fprintf(w, "| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
	row("Model calls", false, func(b bill) int { return b.calls })
	row("Input tokens", false, func(b bill) int { return b.tokens })
	for k, rule := range rules {
		row("**Uncached, by "+rule.name+"**", true, func(b bill) int { return b.uncached[k].total() })
		for cause, name := range causeNames {
			row("… "+name, false, func(b bill) int { return b.uncached[k][cause] })
		}
	}
}
