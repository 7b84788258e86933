// Command packer writes the plugin's packages and their checksums into dist/,
// for the platforms that it is given or for all, and prints the packages' paths.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"openclaw-slop/plugin/pack"
)

func main() {
	log.SetFlags(0)
	platforms := os.Args[1:]
	if len(platforms) == 0 {
		platforms = pack.Platforms
	}
	for _, platform := range platforms {
		if err := write(platform); err != nil {
			log.Fatal(err)
		}
	}
}

func write(platform string) error {
	path, err := pack.Write(context.Background(), ".", platform, "dist")
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	fmt.Println(path)
	return os.WriteFile(path+".sha256", fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(data), filepath.Base(path)), 0o644)
}
