package main

import (
	"fmt"
	"strings"
)

// The errand is a chain of files, too long for the budget, that twice asks for
// something from a file which winnow has evicted by then.

const (
	greeting    = "Say hello to the project. Start with greeting.txt and do as it says."
	errand      = "Find the release code. Start with part-1.txt and do as each file says."
	delegation  = "Have that checked. Start with helper.txt and do as it says."
	helpersTask = "Check the release code for me. Start with part-1.txt and do as each file says."
	farewell    = "Thank you, that is all. Start with greeting.txt once more."

	releaseCode = "RC-7f3a-0419-zulu"
	parts       = 14
)

// answers are what the person must see after each task.
var answers = map[string]string{
	greeting: hello, farewell: hello, errand: "The release code is " + releaseCode + ".", delegation: "The helper agrees: " + releaseCode + ".",
}

const hello = "Hello, project."

// The orders that are more than the name of the next file.
const (
	greet    = "greet"
	delegate = "delegate"
	lookBack = "read the file that an earlier one names"
	lookUp   = "read closing.txt while looking up the code"
	report   = "report"
)

func errandFiles() map[string]string {
	files := map[string]string{"greeting.txt": "ORDER: " + greet + "\n", "helper.txt": "ORDER: " + delegate + "\n", "closing.txt": "ORDER: " + report + "\n"}
	orders := map[int]string{9: lookBack, parts: lookUp}
	// Neither a stub's head nor its tail shows these.
	middles := map[int]string{2: "sequel = part-10.txt\n", 3: "passcode = " + releaseCode + "\n"}
	for part := 1; part <= parts; part++ {
		var text strings.Builder
		order, special := orders[part]
		if !special {
			order = fmt.Sprintf("read part-%d.txt", part+1)
		}
		fmt.Fprintln(&text, "ORDER:", order)
		for i := range 120 {
			fmt.Fprintf(&text, "entry %d.%d: shelf %d was checked and is in order\n", part, i, (i*37+part)%101)
			if i == 60 {
				text.WriteString(middles[part])
			}
		}
		files[fmt.Sprintf("part-%d.txt", part)] = text.String()
	}
	return files
}
