package document

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/tokens"
)

// A phrasebook makes up what a user might write in one language.
type phrasebook struct {
	name, space, stop string
	// Chatter is one of each of these, which "|" divides.
	openers, subjects, verdicts string
	// No rule has a word that gives an order.
	rules []string
	// A setting, and its correction.
	setting    string
	correction string
}

var phrasebooks = []phrasebook{{
	"English", " ", ".",
	"Okay,|Hmm,|Wait,|Thanks,|Well,|Right,|Honestly|I think|By the way,|Before I forget,",
	"that change|the output|your last edit|this diff|the new test|the layout|that name|the helper|your idea|the message",
	"looks fine|is not bad|seems odd|reads well|must be right|is what I meant|can stay|needs a look|is better now|always helps",
	[]string{"Customers on the legacy plan get their invoices by post.", "The billing schema belongs to another team, so leave it alone."},
	"The staging port is %d.", "Sorry, I gave you a wrong port earlier, and it turns out that we listen on %d these days.",
}, {
	"Polish", " ", ".",
	"Dobrze,|Hmm,|Czekaj,|Dzięki,|No więc|Jasne,|Szczerze,|Myślę, że|Przy okazji,|Chyba",
	"ta zmiana|ten wynik|twoja poprawka|ten test|układ|ta nazwa|funkcja|twój pomysł|komunikat|opis",
	"wygląda dobrze|nie jest zły|dziwi mnie|działa|może zostać|pasuje|jest lepszy|pomaga|wystarczy|ma sens",
	[]string{"Klienci ze starego abonamentu dostają faktury pocztą.", "Schemat rozliczeń należy do innego zespołu, zostaw go w spokoju."},
	"Limit połączeń wynosi %d.", "Pomyliłem się wcześniej, administrator pozwala nam teraz na %d połączeń.",
}, {
	"Russian", " ", ".",
	"Ладно,|Хм,|Погоди,|Спасибо,|Ну,|Ясно,|Честно,|Думаю,|Кстати,|Кажется,",
	"эта правка|вывод|твой код|этот тест|макет|это имя|функция|твоя идея|текст|описание",
	"в порядке|не плох|удивляет|работает|подходит|уже лучше|помогает|сойдёт|всегда кстати|имеет смысл",
	[]string{"Клиенты старого тарифа получают счета почтой.", "Схемой биллинга владеет другая команда."},
	"Таймаут равен %d.", "Я ошибся раньше, для таймаута администратор выбрал %d.",
}, {
	"Chinese", "", "。",
	"好的，|嗯，|等等，|谢谢，|那么|对了，|说实话，|我觉得|顺便说，|看来",
	"这个改动|输出|你的代码|这个测试|布局|这个名字|那个函数|你的想法|提示|说明",
	"看起来不错|还可以|有点奇怪|能用了|不要紧|好多了|很有帮助|没问题|别有风格|有道理",
	[]string{"旧套餐的客户通过邮寄收取发票。", "计费表结构归另一个团队管理，请勿碰它。"},
	"预发端口是%d。", "抱歉之前搞错了，运维已经把端口换成了%d。",
}, {
	"Japanese", "", "。",
	"はい、|うーん、|待って、|ありがとう、|では|そうだ、|正直、|たぶん|ところで、|やはり",
	"この変更は|出力は|コードは|テストは|配置は|名前は|関数は|その案は|表示は|説明は",
	"良さそう|悪くない|少し変だ|動いた|そのままでいい|前より良い|助かる|問題ない|十分だ|あと少しだけ",
	[]string{"旧プランの顧客には請求書を郵送します。", "課金スキーマは他チームの管轄です。"},
	"接続上限は%dです。", "すみません、運用担当が上限を%dに引き上げました。",
}}

func oneOf(rng *rand.Rand, options []string) string { return options[rng.IntN(len(options))] }

func (p phrasebook) chatter(rng *rand.Rand, sentences int) string {
	var words []string
	for range sentences {
		for _, options := range []string{p.openers, p.subjects, p.verdicts} {
			words = append(words, oneOf(rng, strings.Split(options, "|")))
		}
		words[len(words)-1] += p.stop
	}
	return strings.Join(words, p.space)
}

func pastedLog(rng *rand.Rand) string {
	var b strings.Builder
	for range 40 {
		fmt.Fprintf(&b, "12:%02d:07 INFO worker[%d] GET /api/items/%x took %dms\n", rng.IntN(60), rng.IntN(9), rng.Uint32(), rng.IntN(900))
	}
	return b.String()
}

// chat adds turns of small talk, with a long message or a log now and then.
func (p phrasebook) chat(s session, rng *rand.Rand, turns int) session {
	for range turns {
		text := p.chatter(rng, 1)
		switch rng.IntN(20) {
		case 0:
			text += "\n" + pastedLog(rng)
		case 1:
			text = p.chatter(rng, 12)
		}
		s = s.user(text).reply("Done.")
	}
	return s
}

const wordSeeds = 5

func TestAPlantedRuleOutlastsChatter(t *testing.T) {
	for _, p := range phrasebooks {
		lost := map[string]int{}
		for seed := range uint64(wordSeeds) {
			rng := rand.New(rand.NewPCG(seed, 1))
			rule, talk, log := oneOf(rng, p.rules), p.chatter(rng, 40), pastedLog(rng)
			for place, text := range map[string]string{
				"alone": rule, "before talk": rule + p.space + talk, "after talk": talk + p.space + rule,
				"before a log": rule + "\n" + log, "after a log": log + rule, "between logs": log + rule + "\n" + log,
			} {
				rng := rand.New(rand.NewPCG(seed, 2))
				s := p.chat(session{}.user("Fix the export."), rng, rng.IntN(100)).user(text)
				if !strings.Contains(p.chat(s, rng, 300).render(Layout{Words: 1000}), rule) {
					lost[place]++
				}
			}
		}
		if len(lost) > 0 {
			t.Errorf("%s: rules lost of %d: %v", p.name, wordSeeds, lost)
		}
	}
}

func TestAValueDoesNotOutliveItsCorrection(t *testing.T) {
	for _, p := range phrasebooks {
		stale, current := 0, 0
		for seed := range uint64(wordSeeds) {
			rng := rand.New(rand.NewPCG(seed, 3))
			s := p.chat(session{}.user("Fix the export.").user(fmt.Sprintf(p.setting, 71717)), rng, rng.IntN(100))
			s = s.user(p.chatter(rng, 4) + p.space + fmt.Sprintf(p.correction, 82828) + p.space + p.chatter(rng, 4))
			var l Ledger
			l.Read(p.chat(s, rng, 100), "")
			for budget := 40; budget < 1000; budget += 60 {
				if text := l.words.render(Layout{Words: budget}); strings.Contains(text, "82828") {
					current++
				} else if strings.Contains(text, "71717") {
					stale++
				}
			}
		}
		if stale > 0 || current < 10*wordSeeds {
			t.Errorf("%s: %d ledgers have only the old value, and %d the new", p.name, stale, current)
		}
	}
}

func TestCorrectionsOfEveryKindStayWithWhatTheyCorrect(t *testing.T) {
	for _, said := range [][3]string{
		{"Send the reports to the walrus bucket.", "Fine.", "On second thought the reports should rather end up in the heron bucket."},
		{"Timeout: 30.", "Oh, hold on, better make that 45, I guess.", "Fine."},
		{"Indent with tabs.", "Fine.", "I have changed my mind about tabs, so indent by spaces from here on."},
	} {
		correction := max(said[1], said[2]) // the one that is not "Fine."
		s := session{}.user("Fix the export.").user(said[0]).user(said[1]).user(said[2])
		var l Ledger
		l.Read(phrasebooks[0].chat(s, rand.New(rand.NewPCG(1, 4)), 50), "")
		for budget := range 300 {
			if text := l.words.render(Layout{Words: budget}); strings.Contains(text, said[0]) && !strings.Contains(text, correction) {
				t.Fatalf("%q is missing from:\n%s", correction, text)
			}
		}
	}
}

func TestTheFirstPromptKeepsItsCorrection(t *testing.T) {
	p, rng := phrasebooks[0], rand.New(rand.NewPCG(1, 9))
	s := p.chat(session{}.user(fmt.Sprintf(p.setting, 71717)), rng, 100)
	s = s.user(p.chatter(rng, 6) + " That port is 82828. " + p.chatter(rng, 6))
	wantAll(t, p.chat(s, rng, 100).render(Layout{Words: 200}), "82828")
}

func TestAValueGoesIfItsCorrectionIsCutFromTheNewestMessage(t *testing.T) {
	p, rng := phrasebooks[0], rand.New(rand.NewPCG(1, 10))
	s := p.chat(session{}.user("Fix it.").user(fmt.Sprintf(p.setting, 71717)), rng, 100)
	text := s.user(p.chatter(rng, 40) + " That port is 82828. " + p.chatter(rng, 40)).render(Layout{Words: 300})
	if strings.Contains(text, "71717") && !strings.Contains(text, "82828") {
		t.Error(text)
	}
}

func TestAShortAnswerKeepsItsQuestion(t *testing.T) {
	text := session{}.user("Fix it.").
		reply("Is it slow? It is. **Drop the old table?**\n1. Now\n2. Later").user("yes").
		reply("好了。要删除缓存吗？").user("yes").
		reply("See https://example.com/?q and `a ? b : c`.").user("ok").
		reply("Anything else?").user("Now write the documentation for all of the new flags.").render(ample)
	wantAll(t, text, "\n(The model asked: **Drop the old table?**)\n> [3] yes\n", "\n(The model asked: 要删除缓存吗？)\n> [5] yes\n\n> [7] ok\n\n> [9] Now")
}

func TestACutMessageHasItsSeqAndItsGapsMarked(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 5))
	s := session{}.user("Fix it.").user("Payroll runs on Fridays.\n" + pastedLog(rng) + "Auditors read every commit.").user("Thanks.")
	wantAll(t, s.render(Layout{Words: 70}), "\n> [2] Payroll runs on Fridays. […] Auditors read every commit.\n")
}

func TestWordsKeepToTheirBudgetAndMostlyStayPut(t *testing.T) {
	const budget, frame = 1000, 60
	for _, p := range phrasebooks {
		rng := rand.New(rand.NewPCG(1, 6))
		s := p.chat(session{}.user("Fix the export."), rng, 300)
		var l Ledger
		before, stayed, lines := "", 0, 0
		for range 20 {
			s = p.chat(s, rng, 2)
			l.Read(s, "")
			text := l.words.render(Layout{Words: budget})
			if size := tokens.Estimate(text); size > budget+frame || size < budget*3/4 {
				t.Errorf("%s: %d tokens for a budget of %d", p.name, size, budget)
			}
			for line := range strings.SplitSeq(before, "\n\n") {
				if lines++; strings.Contains(text, line) {
					stayed++
				}
			}
			before = text
		}
		if stayed*100 < lines*85 {
			t.Errorf("%s: %d of %d messages stayed", p.name, stayed, lines)
		}
	}
}

func BenchmarkRenderWords(b *testing.B) {
	var l Ledger
	l.Read(phrasebooks[0].chat(session{}, rand.New(rand.NewPCG(1, 7)), 2*maxRemarks), "")
	rng := rand.New(rand.NewPCG(1, 8))
	for len(l.words.later) < maxRemarks {
		e := session{}.user(phrasebooks[0].chatter(rng, 2))[0]
		e.Seq = l.words.later[len(l.words.later)-1].seq + 1
		l.words.add(e, readFacts(&l.reader, e))
	}
	for b.Loop() {
		l.words.render(Layout{Words: 4000})
	}
}
