package document

import (
	"strings"
	"testing"
)

func TestLanguageGoesByThePersonsOwnProse(t *testing.T) {
	log := strings.Repeat("the worker could not reach the queue and it is going to retry\n", 50)
	for _, c := range []struct {
		want     string
		messages []string
	}{
		{"English", []string{"Why does this print 错误 and not the total?"}},
		{"English", []string{"Can you put this in the README:\nDer Export ist nicht fertig und das ist auch gut."}},
		{"English", []string{"Fix the export.", "Is it done?"}},
		{"Simplified Chinese", []string{"帮我看看这个 export job 为什么失败：\n" + log}},
		{"Simplified Chinese", []string{"```\n" + log + "```\n这个测试还是不过"}},
		{"Traditional Chinese", []string{"請幫我把 README 翻譯成英文", "ok", "這個檔案也要處理", "Go on with the rest of it."}},
		{"Japanese", []string{"輸出処理のテストが失敗します。直してください。"}},
		{"Korean", []string{"export 테스트가 실패합니다"}},
		{"Russian", []string{"Почему тест падает? Исправь это, пожалуйста, и ничего не удаляй."}},
		{"Ukrainian", []string{"Чому тест падає? Виправ це, будь ласка."}},
		{"Spanish", []string{"El cursor salta filas y no sé por qué.\nError: the cursor is not open in this session"}},
		{"Portuguese", []string{"O cursor salta linhas e não sei por quê. Você pode corrigir isso?"}},
		{"French", []string{"Le curseur saute des lignes et je ne sais pas pourquoi."}},
		{"German", []string{"Bitte repariere den Export, er ist zu langsam:\n" + log}},
		{"", nil},
		{"", []string{"fix export"}},
		{"", []string{"Habari, tafadhali rekebisha hitilafu hii."}},
		{"", []string{log + "这个测试还是不过"}},
		{"", []string{"这个测试还是不过", "What is wrong with the test?"}},
	} {
		s := session{}.user("<system-reminder>This is the note that you have to read.</system-reminder>")
		for _, message := range c.messages {
			s = s.user(message).shell("cat log", log).reply("This is what the log has to say.")
		}
		if got := Language(s, ""); got != c.want {
			t.Errorf("%.80q: got %q, want %q", c.messages, got, c.want)
		}
	}
}

func TestTheInstructionNamesTheLanguageIfItIsKnown(t *testing.T) {
	wantAll(t, Instruction(1000, "Korean", false), "bullets, in Korean")
	wantAll(t, Instruction(1000, "", false), "bullets, in the user's language")
}
