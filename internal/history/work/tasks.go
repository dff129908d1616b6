package work

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"winnow/internal/history"
	"winnow/internal/wire/rawjson"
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

// updatePlan applies a step to the plan, and reports whether the step was about it.
func (l *Log) updatePlan(step *Step, call history.Call, arguments rawjson.Value, result string) bool {
	if strings.Contains(call.Values(), "tools.update_plan(") {
		l.Plan = nil
		for _, match := range scriptedTask.FindAllStringSubmatch(call.Values(), mostItems) {
			l.Plan = append(l.Plan, Task{Text: rawjson.Value(match[1]).Text(), Status: match[2]})
		}
		step.Tasks = slices.Clone(l.Plan)
		return true
	}
	if step.Kind != Plan || step.Status == Failed {
		return false
	}
	id := first(arguments, []string{"taskId", "task_id", "id"})
	subject := first(arguments, taskTextKeys[:4]).Text()
	switch {
	case id != nil:
		number := strings.Trim(string(id), `"`)
		if at := slices.IndexFunc(l.Plan, func(t Task) bool { return t.Number == number }); at >= 0 {
			task := &l.Plan[at]
			task.Text, task.Status = cmp.Or(subject, task.Text), cmp.Or(arguments.Get("status").Text(), task.Status)
		}
		l.Plan = slices.DeleteFunc(l.Plan, func(t Task) bool { return t.Status == "deleted" })
	case arguments.Get("subject") != nil:
		number := strconv.Itoa(len(l.Plan) + 1)
		if match := taskNumber.FindStringSubmatch(result); match != nil {
			number = match[1]
		}
		l.Plan = slices.DeleteFunc(l.Plan, func(t Task) bool { return t.Number == number || t.Number == "" })
		l.Plan = append(l.Plan, Task{Number: number, Text: subject, Status: "pending"})
	default:
		l.Plan, step.Tasks = listedTasks(arguments), listedTasks(arguments)
	}
	return true
}
