package browsertest

import (
	"os"
	"path/filepath"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

// choose gives the labelled field a file that holds text.
func (p *page) choose(label, text string) {
	p.t.Helper()
	p.until(`((field, chosen) => field && (chosen.items.add(new File([%[2]s], "numbers.txt")), field.files = chosen.files))(labelled(%[1]s), new DataTransfer())`, label, text)
}

// download presses a button, and returns what the browser saved under that name.
func (p *page) download(button, name string) string {
	p.t.Helper()
	dir := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: dir, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID,
	})
	require.NoError(p.t, err)
	p.press(button)
	var saved []byte
	redistest.Await(p.t, "the browser saves "+name, func() bool {
		saved, err = os.ReadFile(filepath.Join(dir, name))
		return err == nil && len(saved) > 0
	})
	return string(saved)
}
