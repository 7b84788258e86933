// Where prints the folder that holds Node or, given packages as name@version,
// the node_modules that holds them. It installs what is missing.
package main

import (
	"fmt"
	"log"
	"os"

	"openclaw-slop/plugin/e2e/rig/npm"
)

func main() {
	dir, err := locate(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}

func locate(packages []string) (string, error) {
	if len(packages) == 0 {
		return npm.NodeDir()
	}
	return npm.Install(packages...)
}
