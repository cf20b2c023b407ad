package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
)

func gzipped(t *testing.T, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

// tarred and zipped take names and contents in turn.
func tarred(t *testing.T, files ...string) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for ; len(files) > 0; files = files[2:] {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: files[0], Size: int64(len(files[1]))}))
		_, err := io.WriteString(w, files[1])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.String()
}

func zipped(t *testing.T, files ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for ; len(files) > 0; files = files[2:] {
		member, err := w.Create(files[0])
		require.NoError(t, err)
		_, err = io.WriteString(member, files[1])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.String()
}

func walk(t *testing.T, path, stdin string) (texts map[string]string, skipped int, err error) {
	texts = map[string]string{}
	w := Walker{Stdin: strings.NewReader(stdin), Visit: func(f File) error {
		text, err := io.ReadAll(io.LimitReader(f.Text, 100))
		texts[f.Name] = string(text)
		if err == nil {
			_, err = io.Copy(io.Discard, f.Text)
		}
		return err
	}}
	err = w.Walk(t.Context(), path)
	return texts, w.Skipped, err
}

func TestWalkOpensFoldersAndArchivesByContent(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"in/plain":       "a\u00a0b\r\n",
		"in/sub/bundle":  gzipped(t, tarred(t, "./x/c.gz", gzipped(t, "c"), "x/app.log", "log", "x/inner", zipped(t, "d", "d"))),
		"in/windows":     zipped(t, "e", "\xff\xfee\x00", "__MACOSX/._e", "fork"),
		"in/picture":     "\x89PNG\x00\x00\x00",
		"in/policy.bak":  "old",
		"in/.git/config": "hidden",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	require.NoError(t, os.Symlink("..", "in/sub/loop"))

	texts, skipped, err := walk(t, "in", "")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"in/plain": "a b\n", "in/sub/bundle/./x/c.gz": "c", "in/sub/bundle/x/inner/d": "d", "in/windows/e": "e"}, texts)
	assert.Equal(t, 5, skipped)
}

func TestWalkRefusesBadArchives(t *testing.T) {
	deep := "text"
	for range limits.ArchiveDepth + 1 {
		deep = gzipped(t, deep)
	}
	var hugeTar, hugeZip, denseZip bytes.Buffer
	require.NoError(t, tar.NewWriter(&hugeTar).WriteHeader(&tar.Header{Name: "a.log", Size: limits.UnpackedBytes + 1}))
	for packed, size := range map[*bytes.Buffer]uint64{&hugeZip: uint64(limits.UnpackedBytes) + 1, &denseZip: 1 << 30} {
		w := zip.NewWriter(packed)
		_, err := w.CreateRaw(&zip.FileHeader{Name: "a", UncompressedSize64: size})
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
	whole := gzipped(t, tarred(t, "a", "text"))

	for name, test := range map[string]struct{ content, want string }{
		"nested":       {deep, "nested deeper than the limit"},
		"gzip bomb":    {strings.Repeat(gzipped(t, strings.Repeat(" ", 1<<20)), 9<<10), "times its size"},
		"zip bomb":     {denseZip.String(), "times its size"},
		"huge tar":     {hugeTar.String(), "standard input/a.log: the input is over the limit of 8 GiB"},
		"huge zip":     {hugeZip.String(), "over the limit of 8 GiB"},
		"cut-off gzip": {whole[:len(whole)-4], "cut off"},
		"cut-off zip":  {zipped(t, "a", "text")[:40], "cut off"},
		"binary":       {"\x7fELF\x00\x00\x00", "not text"},
	} {
		_, _, err := walk(t, StdinPath, test.content)
		assert.ErrorContains(t, err, test.want, name)
	}
}

func TestGzipIsFoundToBeABombBeforeMuchIsParsed(t *testing.T) {
	bomb := strings.Repeat(gzipped(t, strings.Repeat("- a\n", 1<<18)), 100)
	for name, content := range map[string]string{
		"alone": bomb, "in gzip": gzipped(t, bomb), "in tar": tarred(t, "a.gz", bomb), "in zip": zipped(t, "a.gz", bomb),
	} {
		file := filepath.Join(t.TempDir(), "bomb")
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		for _, path := range []string{file, StdinPath} {
			var handedOver int64
			w := Walker{Stdin: strings.NewReader(content), Visit: func(f File) (err error) {
				handedOver, err = io.Copy(io.Discard, f.Text)
				return err
			}}
			require.ErrorIs(t, w.Walk(t.Context(), path), errBomb, "%s, from %s", name, path)
			assert.Less(t, handedOver, int64(4<<20), "%s, from %s", name, path)
		}
	}
}

func TestGzipStreamIsReadPastTheReadAhead(t *testing.T) {
	const denseBytes = 4 << 20
	packed := bytes.NewBufferString(gzipped(t, strings.Repeat("a", denseBytes)))
	stored, err := gzip.NewWriterLevel(packed, gzip.NoCompression)
	require.NoError(t, err)
	_, err = stored.Write(bytes.Repeat([]byte("b"), limits.CompressionSlackBytes))
	require.NoError(t, err)
	require.NoError(t, stored.Close())

	var handedOver int64
	w := Walker{Stdin: packed, Visit: func(f File) (err error) {
		handedOver, err = io.Copy(io.Discard, f.Text)
		return err
	}}
	require.NoError(t, w.Walk(t.Context(), StdinPath))
	assert.EqualValues(t, denseBytes+limits.CompressionSlackBytes, handedOver)
}
