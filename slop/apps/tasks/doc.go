// Package tasks is the frame of a built-in app that does long work. A [Hub]
// serves each chat the app's tree with that chat's own tasks under /tasks, runs
// one worker for each unfinished task, and keeps the tasks across restarts.
//
// An app embeds a *Hub, which gives it Serve and Run, and supplies a [Config]:
//
//	Handle  an action outside /tasks; it usually returns hub.Start(…)
//	Work    takes one task to its end, with Task.Update and Task.Follow
//	Cancel  stops the work on the other side
//	Show    adds properties and actions to a task's node
//	Act     runs those actions; it may return task.Continue(…)
//	Poll    keeps what the tree shows of the server fresh
//
// # What wakes the chat
//
// An action that answers through Start or Continue makes the chat watch the
// task. The chat is woken when the task ends, when it becomes Waiting or its
// Question changes meanwhile, when its Decision changes and, if the owner wants
// that, when its Milestone does (its Message, while it has no Milestone). Every
// Update is a patch of its own, so none is missed. An ending is final: later
// updates are ignored, and an ending that is reported twice wakes once.
//
// # Sending a start only once
//
// Work runs again after a restart, and must tell from the task's Data how far
// it got. So note with [Task.Remember] what is about to be sent, send it, and
// let a later Work ask the other side instead of sending again. A field of Data
// tagged `json:"-"` carries what should not outlive the process.
//
// # Limits
//
// An app has at most 256 unfinished tasks. An ended task is kept for a day, and
// only the newest 256. A text is cut at 4,000 characters and a result at 64 KiB.
package tasks
