// Release builds the image and the archives. make image, make push and make dist run it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"
)

const project = "role-scheduler"

// A version goes into file names and the image's tag, and the tag's grammar is the stricter one.
var validVersion = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// release is one run's settings. Relative paths start at the repository's root.
type release struct {
	version   string
	platforms []platform
	binDir    string
	distDir   string
	image     string
	compile   compiler
	out       io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	r := release{out: os.Stdout}
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	root := flags.String("root", ".", "the repository's root")
	ldflags := flags.String("ldflags", "", "flags for the linker")
	platforms := flags.String("platforms", "", "OS/ARCH pairs, between spaces or commas")
	flags.StringVar(&r.version, "version", "devel", "the version to name the files by")
	flags.StringVar(&r.binDir, "bin", "bin/release", "the folder that keeps binaries between runs")
	flags.StringVar(&r.distDir, "dist", "dist", "the folder to write to")
	flags.StringVar(&r.image, "image", "", "where to push, as registry/name:tag")
	if err := flags.Parse(args); err != nil {
		return err
	}
	commands := map[string]func(release, context.Context) error{
		"dist": release.writeDist, "image": release.writeImage, "push": release.pushImage,
	}
	command := commands[flags.Arg(0)]
	if command == nil || flags.NArg() != 1 {
		return errors.New("usage: release [flags] dist|image|push")
	}
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("VERSION %q cannot be an image tag: use up to 128 letters, digits, '_', '.' and '-'", r.version)
	}
	if r.distDir == "" || r.binDir == "" {
		return errors.New("DIST and RELEASE_BIN must each name a folder")
	}
	if err := os.Chdir(*root); err != nil {
		return err
	}
	var err error
	r.platforms, err = parsePlatforms(ctx, *platforms)
	if err != nil {
		return err
	}
	r.compile = goBuild(*ldflags)
	lock, err := lockFolder(r.binDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	return command(r, ctx)
}

// lockFolder makes the runs that make -j starts take turns. Closing the file unlocks it.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", dir, err), folder.Close())
	}
	return folder, nil
}
