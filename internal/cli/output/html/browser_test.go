package html_test

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages: light, dark and on a phone")

const (
	deskWidth  = 1280
	phoneWidth = 390
)

// hangAfter ends the wait for an element that never comes.
const hangAfter = 2 * time.Minute

func findChromium(t *testing.T) string {
	t.Helper()
	if path := os.Getenv("CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const missing = "no Chromium on PATH or in $CHROMIUM; hack/install-chromium.sh installs it"
	if os.Getenv("CI") == "true" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// startChromium runs a browser until the test ends. chromedp adds --no-sandbox for root alone.
func startChromium(t *testing.T, options ...chromedp.ContextOption) context.Context {
	t.Helper()
	flags := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WSURLReadTimeout(hangAfter),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), hangAfter)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, flags...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, options...)
	t.Cleanup(cancel)
	return ctx
}

// page is a report in a browser.
type page struct {
	t   *testing.T
	ctx context.Context
	url string

	mu         sync.Mutex
	complaints []string
}

// open shows the file, and fails the test if the page logs, throws or requests anything.
func open(t *testing.T, file []byte) *page {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	p := &page{t: t, url: (&url.URL{Scheme: "file", Path: path}).String()}
	p.ctx = startChromium(t, chromedp.WithListener(p.listen))
	t.Cleanup(func() { assert.Empty(t, p.takeComplaints()) })
	p.do(chromedp.EmulateViewport(deskWidth, 900), chromedp.Navigate(p.url))
	return p
}

func (p *page) listen(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, fmt.Sprintf("exception: %+v", e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		p.complaints = append(p.complaints, fmt.Sprint("console.", e.Type))
	case *log.EventEntryAdded:
		p.complaints = append(p.complaints, e.Entry.Text)
	case *network.EventRequestWillBeSent:
		if file, _, _ := strings.Cut(e.Request.URL, "#"); file != p.url {
			p.complaints = append(p.complaints, "request for "+e.Request.URL)
		}
	}
}

func (p *page) takeComplaints() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.complaints
	p.complaints = nil
	return taken
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p *page, expression string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)
	return result
}

func (p *page) count(selector string) int {
	p.t.Helper()
	return evaluate[int](p, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

func (p *page) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
}

// text returns the text of the first match.
func (p *page) text(selector string) string {
	p.t.Helper()
	texts := p.texts(selector)
	require.NotEmpty(p.t, texts, "nothing matches %s", selector)
	return texts[0]
}

func (p *page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *page) press(selector, keys string) {
	p.t.Helper()
	p.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// filter types into a field and waits until the page has followed.
func (p *page) filter(selector, text string) {
	p.t.Helper()
	p.press(selector, text)
	p.do(chromedp.WaitReady(chromedp.CSS(selector + ":not([aria-busy])")))
}

func (p *page) value(selector string) string {
	p.t.Helper()
	return evaluate[string](p, fmt.Sprintf("document.querySelector(%q).value", selector))
}

// back goes back one step, and waits until the page has followed.
func (p *page) back() {
	p.t.Helper()
	evaluate[bool](p, `new Promise(resolve => { addEventListener("popstate", () => resolve(true)); history.back(); })`)
}

// resize waits for two frames, so that the page has heard of its new width.
func (p *page) resize(width int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, 900))
	evaluate[bool](p, "new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(() => resolve(true))))")
}

func (p *page) screenshot(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"dark", "dark", deskWidth}, {"phone", "light", phoneWidth}, {"light", "light", deskWidth}} {
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		require.NoError(p.t, err)
		p.resize(look.width)
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o600))
	}
}

// screenshotOfTheTop saves what the window shows.
func (p *page) screenshotOfTheTop(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	require.NoError(p.t, err)
	require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
}
