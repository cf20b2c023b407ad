package files

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEncodingsThatKubectlReadsGiveTheSameText(t *testing.T) {
	want := strings.Repeat("# café, 5\u00a0€\nkind: Node\n", 500)
	for name, enc := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			saved, err := enc.NewEncoder().String(strings.ReplaceAll(want, "\n", lineEnd))
			require.NoError(t, err)
			got, err := ReadAll(strings.NewReader(saved), len(saved))
			require.NoError(t, err)
			require.Equal(t, want, string(got), "%s, %q", name, lineEnd)
		}
	}
}

func TestOtherEncodingsAreNamedAsTheCause(t *testing.T) {
	for name, enc := range map[string]encoding.Encoding{
		"UTF-16LE":          unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":          unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE with BOM": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE with BOM": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"UTF-32LE":          utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	} {
		saved, err := enc.NewEncoder().String("kind: Node\n")
		require.NoError(t, err)
		_, err = ReadAll(strings.NewReader(saved), len(saved))
		require.ErrorContains(t, err, "encoding", name)
		_, _, err = walk(t, StdinPath, saved)
		require.ErrorContains(t, err, "encoding", name)
		_, _, err = walk(t, StdinPath, zipped(t, "nodes.yaml", saved))
		require.ErrorContains(t, err, "nodes.yaml: holds NUL bytes", name)
	}
}

func TestALegacyByteIsRefusedOnlyInTextThatIsWrittenOutAgain(t *testing.T) {
	for _, mark := range []string{"", "\uFEFF"} {
		saved := mark + "a: b\n# caf\xe9\n"
		_, err := ReadAll(strings.NewReader(saved), len(saved))
		require.EqualError(t, err, "line 2: its encoding is not UTF-8; save it as UTF-8")

		path := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		text, err := ReadDocument(path)
		require.NoError(t, err)
		assert.Equal(t, "a: b\n# caf\uFFFD\n", string(text))
	}
}

func TestReadAllRefusesMoreThanItsLimit(t *testing.T) {
	_, err := ReadAll(strings.NewReader(strings.Repeat("a", 1<<20+1)), 1<<20)
	assert.EqualError(t, err, "it is over the limit of 1 MiB")
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"a\r\r\nb\r", "\xff\xfea\x00", "\xe9\xef\xbb\xbf", "a\x00b\x00", "\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(stdin io.Reader) (text []byte, err error) {
			w := Walker{Visit: func(f File) error {
				text, err = io.ReadAll(f.Text)
				return err
			}}
			err = w.visitText(t.Context(), entry{named: true}, stdin)
			return text, err
		}
		whole, err := read(bytes.NewReader(data))
		if err != nil {
			require.ErrorIs(t, err, errNotText)
			return
		}
		require.True(t, utf8.Valid(whole))
		require.NotContains(t, string(whole), "\r")
		trickled, err := read(iotest.OneByteReader(bytes.NewReader(data)))
		require.NoError(t, err)
		require.Equal(t, whole, trickled)
	})
}
