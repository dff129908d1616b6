package search

// How a term's matches become a score. These are BM25's k1 and b.
const (
	saturation = 1.2
	lengthBias = 0.75
)

// What a match is worth, next to the question's own word in a plain statement.
const (
	keywordWeight  = 0.3  // a word that frames the question, or that a planner added
	prefixWeight   = 0.5  // one word begins with the other: "deploy", "deployment"
	memberWeight   = 0.5  // a member of the category asked about
	subjectWeight  = 0.2  // a name that the workspace is full of
	feedbackWeight = 0.15 // a rare word of the best hits
	askedWeight    = 0.35 // the match is in a question
	episodeWeight  = 0.2  // anywhere in the same episode
	dateWeight     = 0.5  // the document is about the time asked for
)

// What a turn of a dialogue borrows from the turns around it.
const (
	fromQuestion = 0.5 // the turn before, where it asks
	fromPrevious = 0.2
	fromNext     = 0.15
	fromFurther  = 0.2 // two turns away: usually the same speaker
)

// Factors on a document's score.
const (
	subjectBoost    = 1.0  // by or about the person asked about
	dateBoost       = 2.0  // about the time asked for
	datedBoost      = 0.1  // it says when something happened
	whenBoost       = 0.5  // and the question asks when
	openingBoost    = 0.25 // it opens an episode, where people tell their news
	questionPenalty = 0.2  // it only asks
	costBias        = 0.1  // the power of its tokens by which it is divided
)

// What embeddings add to a score. Ranks alone would let a weak likeness push out
// a rare word.
const (
	meaningWeight     = 1.5 // for each standard deviation
	meaningFloor      = 0.5 // the deviations that count for nothing
	meaningOfPrevious = 0.2 // the turn before
	meaningOfNext     = 0.3
	commonWeight      = 0.5 // of the mean embedding, taken from the question's
	leadingWeight     = 0.3 // of the best hits' mean, added to it
)
