package words

import "strings"

var (
	firstPerson = set("i me my mine myself we us our ours ourselves")

	functionWords = set(`i me my mine myself we us our ours ourselves you your yours yourself yourselves
		he him his himself she her hers herself it its itself they them their theirs themselves
		a an the this that these those some any each every all both either neither other another such own same
		what which who whom whose when where why how there here
		am is are was were be been being have has had having do does did doing done
		will would shall should can could may might must
		and or but nor so yet if then than because as while although though whether
		of at by for with without about against between among into onto through during before after
		above below to from up down in out on off over under around upon within towards toward
		again once more most much many very too also just only not no yes
		oh ok okay yeah hey hi hello please`)

	// irregular maps the forms that a stemmer cannot reach to their base. Forms
	// that are common words of their own, such as "rose" and "bit", are left out.
	irregular = bases(`arise arose arisen, awake awoke awoken, become became, begin began begun, bend bent,
		bite bitten, bleed bled, blow blew blown, break broke broken, breed bred, bring brought, build built,
		burn burnt, buy bought, catch caught, choose chose chosen, come came, deal dealt, dig dug,
		draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
		feed fed, feel felt, fight fought, find found, flee fled, fly flew flown, forbid forbade forbidden,
		forget forgot forgotten, forgive forgave forgiven, freeze froze frozen, get got gotten, give gave given,
		go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept,
		know knew known, lay laid, lead led, learn learnt, leave left, lend lent, lose lost, make made,
		mean meant, meet met, overcome overcame, pay paid, rebuild rebuilt, rewrite rewrote rewritten,
		ride rode ridden, ring rang rung, rise risen, run ran, say said, see saw seen, seek sought, sell sold,
		send sent, shake shook shaken, shine shone, shoot shot, show shown, shrink shrank shrunk,
		sing sang sung, sink sank sunk, sit sat, sleep slept, slide slid, speak spoke spoken, spend spent,
		spin spun, stand stood, steal stole stolen, stick stuck, strike struck, swear swore sworn, sweep swept,
		swim swam swum, take took taken, teach taught, tear tore torn, tell told, think thought,
		throw threw thrown, understand understood, undergo underwent undergone, wake woke woken,
		wear wore worn, win won, withdraw withdrew withdrawn, write wrote written,
		child children kid kids, person people, man men, woman women, foot feet, tooth teeth, mouse mice,
		wife wives, knife knives, shelf shelves, half halves, index indices,
		mother mom moms mum mums, father dad dads, grandmother grandma, grandfather grandpa,
		favorite favourite favourites fave fav, color colour colours, center centre, theater theatre,
		photo photograph photographs picture pictures pic pics`)
)

func set(list string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		members[word] = true
	}
	return members
}

func bases(groups string) map[string]string {
	baseOf := map[string]string{}
	for group := range strings.SplitSeq(groups, ",") {
		forms := strings.Fields(group)
		for _, form := range forms[1:] {
			baseOf[form] = forms[0]
		}
	}
	return baseOf
}
