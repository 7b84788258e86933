// Null is a sidecar that does nothing, so that its calls cost only their bytes.
//
// It reads the lines that plugin/entry/channel.js writes, without parsing them.
// A call of "load" gives it a list of results, with which it answers the calls
// that follow, in turn and over and over.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"log"
	"os"
)

const maxLineBytes = 16 << 20

func main() {
	results, served := []json.RawMessage{[]byte("{}")}, 0
	var reply []byte
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	for lines.Scan() {
		head, call, _ := bytes.Cut(lines.Bytes(), []byte(`"method":`)) // the head holds the id
		result := results[served%len(results)]
		served++
		if bytes.HasPrefix(call, []byte(`"load"`)) {
			var load struct{ Params []json.RawMessage }
			if err := json.Unmarshal(lines.Bytes(), &load); err != nil {
				log.Fatal(err)
			}
			results, served = load.Params, 0
		}
		reply = append(append(reply[:0], head...), `"result":`...)
		reply = append(append(reply, result...), "}\n"...)
		if _, err := os.Stdout.Write(reply); err != nil {
			log.Fatal(err)
		}
	}
	if err := lines.Err(); err != nil {
		log.Fatal(err)
	}
}
