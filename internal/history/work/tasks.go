package work

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/base/rawjson"
)

// A Task is one item of the model's plan.
type Task struct {
	Number string // where the plan is built call by call
	Text   string
	Status string
}

// Open reports whether the task is still to be done.
func (t Task) Open() bool {
	return !slices.Contains([]string{"completed", "complete", "done", "cancelled", "canceled", "x"}, strings.ToLower(t.Status))
}

var (
	taskTextKeys = []string{"content", "step", "subject", "title", "text", "task", "description", "name"}
	checkbox     = regexp.MustCompile(`(?m)^\s*(?:[-*] )?\[(.)\] +(.+)$`)
	scriptedTask = regexp.MustCompile(`\bstep"?:\s*("(?:[^"\\]|\\.)*"),\s*"?status"?:\s*"(\w+)"`)
	taskNumber   = regexp.MustCompile(`#(\d+)`)
)

// listedTasks returns the plan in arguments that hold all of it.
func listedTasks(arguments rawjson.Value) []Task {
	var tasks []Task
	for _, value := range arguments.Members() {
		if text := value.Text(); strings.HasPrefix(text, "[{") {
			value = rawjson.Value(text) // some models quote the list
		}
		for _, item := range value.FirstElements(mostItems) {
			status := cmp.Or(item.Get("status").Text(), item.Get("state").Text(), "pending")
			if item.Get("done").IsTrue() || item.Get("completed").IsTrue() {
				status = "completed"
			}
			if text := cmp.Or(item.Text(), first(item, taskTextKeys).Text()); text != "" {
				tasks = append(tasks, Task{Text: text, Status: status})
			}
		}
		for _, match := range checkbox.FindAllStringSubmatch(value.Text(), mostItems) {
			tasks = append(tasks, Task{Text: match[2], Status: match[1]})
		}
		if len(tasks) > 0 {
			break
		}
	}
	return tasks
}

func hasTaskInProgress(arguments rawjson.Value) bool {
	return bytes.Contains(arguments, []byte(`"in_progress"`)) && len(listedTasks(arguments)) > 1
}

// readPlan reads what a call does to the plan.
func (a *Action) readPlan(arguments rawjson.Value, values string) {
	const taskBytes = 600
	id, subject := first(arguments, []string{"taskId", "task_id", "id"}), Clip(first(arguments, taskTextKeys[:4]).Text(), taskBytes)
	switch {
	case strings.Contains(values, "tools.update_plan("):
		for _, match := range scriptedTask.FindAllStringSubmatch(values, mostItems) {
			a.Tasks = append(a.Tasks, Task{Text: rawjson.Value(match[1]).Text(), Status: match[2]})
		}
	case a.Kind != Plan:
	case id != nil:
		a.task = &Task{Number: strings.Trim(string(id), `"`), Text: subject, Status: arguments.Get("status").Text()}
	case arguments.Get("subject") != nil:
		a.task = &Task{Text: subject, Status: "pending"}
	default:
		a.Tasks = append([]Task{}, listedTasks(arguments)...) // an empty list is a plan too
	}
	for n, task := range a.Tasks {
		a.Tasks[n] = Task{Text: Clip(task.Text, taskBytes), Status: strings.Clone(task.Status)}
	}
}

// updatePlan applies a step to the plan.
func (l *Log) updatePlan(step *Step) {
	switch change := step.task; {
	case step.Kind == Plan && step.Status == Failed, step.Tasks == nil && change == nil:
		return
	case change == nil:
		l.Plan = slices.Clone(step.Tasks)
	case change.Number == "":
		created := *change
		created.Number = strconv.Itoa(len(l.Plan) + 1)
		if match := taskNumber.FindStringSubmatch(l.opening(step)); match != nil {
			created.Number = match[1]
		}
		l.Plan = slices.DeleteFunc(l.Plan, func(t Task) bool { return t.Number == created.Number || t.Number == "" })
		l.Plan = append(l.Plan[max(len(l.Plan)-mostItems, 0):], created)
	default:
		if at := slices.IndexFunc(l.Plan, func(t Task) bool { return t.Number == change.Number }); at >= 0 {
			task := &l.Plan[at]
			task.Text, task.Status = cmp.Or(change.Text, task.Text), cmp.Or(change.Status, task.Status)
		}
		l.Plan = slices.DeleteFunc(l.Plan, func(t Task) bool { return t.Status == "deleted" })
	}
	l.PlanStep = step
}
