package main

import "openclaw-slop/plugin/e2e/rig"

func step(path, action string, params rig.JSON) rig.JSON {
	return rig.JSON{"path": path, "action": action, "params": params}
}

var turnsBefore = []turn{{
	user: "Morning. I have a planning meeting at two and nothing prepared. How would you structure 45 minutes?",
	reply: "Spend five minutes on what shipped, ten on what slipped and why, and twenty on choosing the next two weeks' work. " +
		"Keep the last ten for owners and dates, since that is the part that gets dropped. Send the list of candidates " +
		"beforehand, so that the meeting is for deciding and nobody reads in silence.",
}, {
	user: "Write me a short invitation for it. Friendly, no corporate tone.",
	reply: "Hi all, we meet at two to plan the next two weeks. Please bring one thing that you want to finish and one thing " +
		"that is in your way. I will send the candidates by noon. If you cannot come, reply with your two things and " +
		"I will speak for you. We will be done by a quarter to three.",
}, {
	user: "Different thing: what is the difference between a rebase and a merge, in words a designer would follow?",
	reply: "Both bring your work together with everyone else's. A merge keeps the two histories and adds a point where they " +
		"join, like taping two drafts together. A rebase redoes your changes on top of the latest draft, so the history " +
		"reads as one line. Rebase work that only you have, and merge work that others have already built on.",
}, {
	user: "And when does a rebase go wrong?",
	reply: "When someone else already has the old version of your changes. The rebase makes new copies, so their history and " +
		"yours disagree, and the same change can appear twice. It also gets tiring on a long branch, because each commit " +
		"may hit the same conflict again. Short branches avoid both.",
}, {
	user: "I have chickpeas, spinach, half a lemon and some rice. Lunch in twenty minutes?",
	reply: "Start the rice. Fry the drained chickpeas in oil until they crackle, about eight minutes, with garlic and cumin if " +
		"you have them. Add the spinach and a splash of water, and stir until it wilts. Squeeze the lemon over it off the " +
		"heat, salt it well, and serve it on the rice.",
}, {
	user:  "How much rice for one person?",
	reply: "About 75 grams dry, or a little over a third of a cup, with twice its volume of water.",
}, {
	user: "Our p95 latency went from 180 to 260 ms but the median did not move. What would you check first?",
	reply: "A steady median means that most requests are fine and a minority got slower. Split the figure by endpoint and by " +
		"customer, to see whether the slow ones have something in common. Then check what only some requests meet: cache " +
		"misses, a full connection pool, retries against a dependency, or one bad instance.",
}}

var appTurns = []turn{{
	user:  "Open the issue tracker. Is there anything about timeouts?",
	reads: "Login form times out on slow connections",
	reply: "Yes, ten issues report a timeout on slow connections. The oldest is issue-1 in web, about the login form: it is open, " +
		"of low priority and assigned to design. The others are spread over all four projects, which suggests one cause.",
}, {
	user:    "Give the login one to oncall.",
	actions: []rig.JSON{step("/web/issue-1", "assign", rig.JSON{"assignee": "oncall"})},
	reply:   "Done: issue-1 is now assigned to oncall.",
}, {
	user:    "File a new one under web for the latency thing, high priority.",
	actions: []rig.JSON{step("/web", "create", rig.JSON{"title": "p95 latency rose from 180 to 260 ms", "priority": "high"})},
	reply:   "Filed as issue-101 in web, open and of high priority. Nobody is assigned yet.",
}, {
	user: "Close 14, 27 and 52, they shipped yesterday.",
	actions: []rig.JSON{
		step("/api/issue-14", "set_status", rig.JSON{"status": "closed"}),
		step("/mobile/issue-27", "set_status", rig.JSON{"status": "closed"}),
		step("/infra/issue-52", "set_status", rig.JSON{"status": "closed"}),
	},
	reply: "All three are closed: issue-14 in api, issue-27 in mobile and issue-52 in infra.",
}, {
	user:    "Last one: make the login issue high priority too.",
	actions: []rig.JSON{step("/web/issue-1", "edit", rig.JSON{"priority": "high"})},
	reply:   "Issue-1 is now of high priority, and still with oncall.",
}}

var turnsAfter = []turn{{
	user: "Thanks. I am thinking of a long weekend by train in May, somewhere with good walking. How should I choose?",
	reply: "Draw the line at four hours by train, so that the first and last days still count. Prefer a town with paths that " +
		"start at the station and a local line along the valley, which lets you walk one way and ride back. In May, stay " +
		"below about 1,500 metres, because higher paths may still be under snow.",
}, {
	user: "What should I pack if I only take a 30 litre bag?",
	reply: "Wear the boots and the fleece. Pack a rain jacket, two shirts that dry quickly, three pairs of socks, light trousers " +
		"and sandals for the evening. Add a water bottle, plasters, sun cream, a charger and a paper map. That leaves room " +
		"for lunch, and should weigh about six kilos.",
}, {
	user:  "How long does 18 km with 700 m of climbing take?",
	reply: "Allow about five hours of walking: four for the distance and a good one for the climb. With breaks, plan on six and a half.",
}, {
	user: "Help me word a message to my landlord. The kitchen tap has been dripping for two weeks and I already told them once.",
	reply: "Hello, I wrote two weeks ago about the dripping kitchen tap, and it has not been repaired yet. It is getting worse, " +
		"and I would like to avoid damage to the cupboard below. Could you tell me by Friday when someone can come? " +
		"I am at home on most mornings. Thank you.",
}, {
	user: "Make it a bit firmer.",
	reply: "Hello, I reported the dripping kitchen tap two weeks ago and have had no answer. It is getting worse and may damage " +
		"the cupboard below. Please confirm a repair date by Friday. Otherwise I would like your agreement to book a plumber " +
		"myself and send you the bill.",
}, {
	user: "If I put 250 a month away at 3 percent, what do I have after five years?",
	reply: "About 16,160, with interest added monthly. You pay in 15,000, and the other 1,160 is interest. Tax on the interest " +
		"and inflation would both reduce what that is worth.",
}, {
	user: "The meeting went well, but one person talked for half of it. How do I raise that kindly?",
	reply: "Do it in private and soon. Say what you saw and what it cost: two people never got to their points. Then ask for " +
		"their help, for instance by speaking last or by drawing the others out. Going round the table at the next meeting " +
		"makes the change easy, and singles nobody out.",
}, {
	user: "Good idea. Sum up what I still have to do today.",
	reply: "Send the message to your landlord, and find a quiet moment for that conversation. The new latency issue has no " +
		"assignee yet. The weekend in May can wait, though train tickets are cheaper when booked early.",
}}
