package console

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// renderMarkdown lays out a handoff, for a page of its session. The parser knows
// headings, lists, quotes and code and nothing else, so HTML, links, images and
// the underscores of __init__ all stay text.
func renderMarkdown(source string) (template.HTML, error) {
	markdown := goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewListParser(), 1),
				util.Prioritized(parser.NewListItemParser(), 2),
				util.Prioritized(parser.NewATXHeadingParser(), 3),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 4),
				util.Prioritized(parser.NewBlockquoteParser(), 5),
				util.Prioritized(indentedParagraphs{parser.NewParagraphParser()}, 6),
			),
			parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)),
			parser.WithASTTransformers(util.Prioritized(subheadings{}, 1)),
		)),
		goldmark.WithRendererOptions(html.WithHardWraps(), html.WithWriter(seqLinker{html.DefaultWriter})),
	)
	var out strings.Builder
	err := markdown.Convert(endOfQuote.ReplaceAll([]byte(source), []byte("$1\n$2")), &out)
	return template.HTML(out.String()), err
}

// endOfQuote finds where a quote needs a blank line after it. Markdown would
// draw the next line into the quote, and in the ledger a quote is the user's words.
var endOfQuote = regexp.MustCompile(`(?m)^(>.*\n)([^>\n])`)

// indentedParagraphs takes the lines that would have been indented code, which
// goldmark drops when no parser wants them.
type indentedParagraphs struct{ parser.BlockParser }

func (indentedParagraphs) CanAcceptIndentedLine() bool { return true }

// subheadings puts a document's headings below the page's own.
type subheadings struct{}

func (subheadings) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if h, ok := n.(*ast.Heading); ok && entering {
			h.Level = min(h.Level+2, 6)
		}
		return ast.WalkContinue, nil
	})
}

// citation matches the ways in which a handoff names an event.
var citation = regexp.MustCompile(`(?i)\bseqs? (\d{1,15})(?:-\d+)?\b|^\[(\d{1,15})\]`)

// A seqLinker writes text as it stands, backslashes and entities too, and links the seqs in it.
type seqLinker struct{ html.Writer }

func (l seqLinker) Write(w util.BufWriter, source []byte) {
	written := 0
	for _, at := range citation.FindAllIndex(source, -1) {
		cited := source[at[0]:at[1]]
		seq := slices.Concat(citation.FindSubmatch(cited)[1:]...)
		l.RawWrite(w, source[written:at[0]])
		fmt.Fprintf(w, `<a href="%s">%s</a>`, eventLink(string(seq)), cited)
		written = at[1]
	}
	l.RawWrite(w, source[written:])
}
