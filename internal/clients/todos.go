package clients

import (
	"cmp"
	"slices"
	"strings"
)

var (
	createdTodo = re(`#(?P<id>\w+)(?: created successfully: (?P<text>[^\n]+))?`)
	checkbox    = re(`(?m)^\s*[-*] \[([ xX])\] (.+)`)
)

// todosAfter returns the to-do list after a call that succeeded, or nil if the call left it alone.
func todosAfter(a *Action, text string, todos []Todo) []Todo {
	switch a.kind {
	case addTodo:
		created := match(createdTodo, head(text, statusBytes))
		todo := Todo{ID: created["id"], Text: cmp.Or(a.arguments.text("subject"), created["text"]), Status: "pending"}
		return append(slices.Clone(todos), todo)
	case updateTodo:
		return updated(todos, todoFrom(a.arguments))
	default:
	}
	list := wholeList(a)
	if list == nil || a.arguments["merge"] != true {
		return list
	}
	for _, todo := range list {
		if changed := updated(todos, todo); changed != nil {
			todos = changed
		} else {
			todos = append(slices.Clone(todos), todo)
		}
	}
	return todos
}

func todoFrom(item arguments) Todo {
	return Todo{
		ID:     item.text("taskId", "id"),
		Text:   item.text("content", "step", "subject", "title", "text", "task"),
		Status: strings.ToLower(item.text("status", "state")),
	}
}

// updated returns todos with a change to one item, or nil if there is no such item.
func updated(todos []Todo, change Todo) []Todo {
	i := slices.IndexFunc(todos, func(t Todo) bool { return t.ID == change.ID })
	if i < 0 || change.ID == "" {
		return nil
	}
	todos = slices.Clone(todos)
	if change.Status == "deleted" {
		return slices.Delete(todos, i, i+1)
	}
	todos[i].Text, todos[i].Status = cmp.Or(change.Text, todos[i].Text), cmp.Or(change.Status, todos[i].Status)
	return todos
}

// wholeList returns a list of items with statuses, or a checklist, that a call gives.
func wholeList(a *Action) (todos []Todo) {
	forTodos := strings.Contains(strings.ToLower(a.Tool), "todo")
	items := a.arguments.list("todos", "plan", "todoList", "task_list", "tasks", "items", "steps")
	if items != nil && len(items) == 0 && (forTodos || a.arguments["plan"] != nil) {
		return []Todo{}
	}
	for _, item := range items {
		todo := todoFrom(item)
		if todo.Text = cmp.Or(todo.Text, item.text("description")); todo.Status != "" || forTodos {
			todos = append(todos, todo)
		}
	}
	checklist := a.arguments.text("task_progress")
	if forTodos {
		checklist = a.arguments.text("todos", "content")
	}
	for _, m := range checkbox.FindAllStringSubmatch(checklist, -1) {
		todo := Todo{Text: strings.TrimSpace(m[2]), Status: "completed"}
		if m[1] == " " {
			todo.Status = "pending"
		}
		todos = append(todos, todo)
	}
	return todos
}
