package document

import "unicode"

const chinese, japanese = "Chinese", "Japanese"

// scriptLanguages has the scripts that tell their language.
var scriptLanguages = map[*unicode.RangeTable]string{
	unicode.Han: chinese, unicode.Hiragana: japanese, unicode.Katakana: japanese, unicode.Hangul: "Korean",
	unicode.Thai: "Thai", unicode.Greek: "Greek", unicode.Hebrew: "Hebrew", unicode.Bengali: "Bengali",
	unicode.Tamil: "Tamil", unicode.Telugu: "Telugu", unicode.Georgian: "Georgian", unicode.Armenian: "Armenian",
}

// The same common characters, in the two ways of writing Chinese.
const (
	traditional = "這個們來說為會對時過還沒麼請幫問題應該現發開關點樣實讓從與將檔錯誤碼試測數據動進執寫讀設計產處裡嗎變譯認專務導刪復"
	simplified  = "这个们来说为会对时过还没么请帮问题应该现发开关点样实让从与将档错误码试测数据动进执写读设计产处里吗变译认专务导删复"
)

// commonWords tells apart the languages that share a script. A word that
// neighbours share is in the list of each, so that it favours neither.
var commonWords = map[string]map[string]bool{
	"English": setOf(`the and is are was to of in it that this with for you not be have has do does can should would what
		why how when please we i my a an on from but also all there it's don't let's now so if no me as at
		out up into by or will your then them these those which where been i'm i've`),
	"Spanish": setOf(`el la los las un una y es está son de del en que qué por para con no se lo al pero como cómo esto este
		esta más hay cuando también ahora favor puedes sin muy todo todos porque a me si su o`),
	"Portuguese": setOf(`o a os as um uma e é está são de do da dos das em no na que por para com não se ao mas como isso este
		esta esse mais quando também agora favor você pode sem muito todo todos porque me`),
	"Catalan": setOf(`el la els les un una i és està de del en que què per amb no es al però com això aquest aquesta més quan també ara a si`),
	"French": setOf(`le la les un une et est sont de du des en que qui pour avec ne pas ce cette ça dans sur mais je tu il nous
		vous plus quand aussi pourquoi peux au c'est a on me si se`),
	"Italian": setOf(`il lo la i gli le un una e è sono di del della in che per con non si al ma come questo questa più quando
		anche perché puoi nel da a se ora tutti favore`),
	"Romanian": setOf(`și este sunt de la în pe cu nu un o că să ce care pentru din dar acest mai când te rog a se`),
	"German": setOf(`der die das den dem ein eine und ist sind nicht zu mit für von auf ich du wir es bitte auch aber wenn warum
		wie noch dass kannst im in an was so also alle`),
	"Dutch":      setOf(`de het een en is zijn niet te met voor van op ik je we dat dit die ook maar als waarom hoe nog naar kun in er was alle`),
	"Swedish":    setOf(`och är inte att det den en ett som på för med av jag du vi kan ska också men varför hur till i om har de`),
	"Danish":     setOf(`og er ikke at det den en et som på for med af jeg du vi kan skal også men hvorfor til i om har de hvad mig noget nu efter`),
	"Norwegian":  setOf(`og er ikke at det den en et som på for med av jeg du vi kan skal også men hvorfor til i om har de hva meg noe nå å etter`),
	"Finnish":    setOf(`ja on ei että se tämä mutta kun jos miksi miten myös ole ovat voitko nyt kaikki niin tai`),
	"Polish":     setOf(`i w z na nie się jest są to że do jak ale czy dla tego ten proszę dlaczego też już po co a o żeby`),
	"Czech":      setOf(`a v z na ne se je jsou to že do jak ale pro ten prosím proč také už po co o aby když není`),
	"Hungarian":  setOf(`a az és nem hogy egy van is de ez ezt meg miért hogyan kérlek már csak vagy ha`),
	"Turkish":    setOf(`ve bir bu şu için ile değil ama neden nasıl lütfen da de mi mı çok daha var yok gibi sonra`),
	"Indonesian": setOf(`dan yang ini itu di ke dari untuk dengan tidak saya kamu bisa tolong kenapa ada sudah juga tapi`),
	"Vietnamese": setOf(`và là của không có này cho với tôi bạn được trong một các hãy lỗi khi để sao giúp`),
	"Russian": setOf(`и в не на что это как с по для но я ты мы он из если почему пожалуйста нужно надо все ещё еще только
		когда чтобы нет так же или его есть теперь`),
	"Ukrainian": setOf(`і й та в у не на що це як з по для але я ти ми він із якщо чому будь ласка треба все ще тільки коли щоб так або є`),
	"Bulgarian": setOf(`и в не на че това как с по за но аз ти от ако защо моля трябва да се е са ще или само`),
	"Arabic":    setOf(`في من على إلى أن هذا هذه لا ما هل مع عن لماذا كيف التي الذي و ثم عند`),
	"Persian":   setOf(`در از به که این را با است برای چرا لطفا یک و کن من ما آن هم`),
	"Hindi":     setOf(`है हैं और का की के को में से यह नहीं क्यों कृपया पर इस क्या करो`),
}
