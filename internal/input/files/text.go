package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// ErrNotText is returned for binary content.
var ErrNotText = errors.New("holds NUL bytes: it is not text, nor a gzip, tar or zip archive")

const (
	// sniffBytes is how much of a file tells its encoding or its kind of archive.
	sniffBytes = 512

	byteOrderMark  = '\uFEFF'
	noBreakSpace   = '\u00A0'
	zeroWidthSpace = '\u200B'
	// endOfFileMark is the Ctrl-Z with which Windows' copy command ends a text file.
	endOfFileMark = '\x1a'
)

// UTF8 returns data as UTF-8 with LF line ends and no byte-order marks. It takes UTF-8, UTF-16
// and UTF-32, with or without a mark, and reads bytes that are not UTF-8 as Windows-1252.
func UTF8(data []byte) ([]byte, error) {
	text, err := newTextReader(bytes.NewReader(data), cleaner{})
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

func newTextReader(r io.Reader, clean cleaner) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, err := Peek(buffered, sniffBytes)
	if err != nil {
		return nil, err
	}
	wide := wideEncoding(head)
	if wide == nil {
		if bytes.IndexByte(head, 0) >= 0 {
			return nil, ErrNotText
		}
		return transform.NewReader(buffered, clean), nil
	}
	return transform.NewReader(wide.NewDecoder().Reader(buffered), clean), nil
}

// Peek returns the next n bytes of r, or all that are left, without consuming them.
func Peek(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}

// wideEncoding returns nil for text of one byte per ASCII character.
func wideEncoding(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), mostlyASCII(head, 4, 0):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")), mostlyASCII(head, 4, 3):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")), mostlyASCII(head, 2, 0):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")), mostlyASCII(head, 2, 1):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// mostlyASCII reports whether head, cut into units of the given width, has no NUL unit and is
// for the most part characters whose only byte is the one at index low.
func mostlyASCII(head []byte, width, low int) bool {
	units, ascii := 0, 0
	for ; len(head) >= width; head = head[width:] {
		zeros := bytes.Count(head[:width], []byte{0})
		if zeros == width {
			return false
		}
		if zeros == width-1 && head[low] >= '\t' && head[low] < utf8.RuneSelf {
			ascii++
		}
		units++
	}
	return ascii*2 > units
}

// cleaner makes valid UTF-8 with LF line ends. It drops byte-order marks wherever they are, as
// joining files leaves them in the middle.
type cleaner struct {
	transform.NopResetter
	// plainSpaces undoes what web pages and word processors do to spaces.
	plainSpaces bool
}

func (c cleaner) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		plain := plainPrefix(src[nSrc:])
		copied := copy(dst[nDst:], src[nSrc:nSrc+plain])
		nDst, nSrc = nDst+copied, nSrc+copied
		if nSrc == len(src) {
			break
		}
		if copied < plain || len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		rest := src[nSrc:]
		if !atEOF && (!utf8.FullRune(rest) || rest[0] == '\r' && len(rest) < len("\r\r\n")) {
			return nDst, nSrc, transform.ErrShortSrc
		}
		char, size := nextRune(rest)
		switch {
		case char == byteOrderMark, char == endOfFileMark, c.plainSpaces && char == zeroWidthSpace:
		case c.plainSpaces && char == noBreakSpace:
			nDst += utf8.EncodeRune(dst[nDst:], ' ')
		default:
			nDst += utf8.EncodeRune(dst[nDst:], char)
		}
		nSrc += size
	}
	return nDst, nSrc, nil
}

func plainPrefix(text []byte) int {
	for i, b := range text {
		if b >= utf8.RuneSelf || b == '\r' || b == endOfFileMark {
			return i
		}
	}
	return len(text)
}

func nextRune(text []byte) (char rune, size int) {
	// The first of these is CRLF that was converted once too often.
	for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
		if bytes.HasPrefix(text, []byte(lineEnd)) {
			return '\n', len(lineEnd)
		}
	}
	if char, size = utf8.DecodeRune(text); char == utf8.RuneError && size == 1 {
		return charmap.Windows1252.DecodeByte(text[0]), 1
	}
	return char, size
}
