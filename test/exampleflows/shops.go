package exampleflows

import "path/filepath"

func manyShops(x *trial) {
	shops := []string{"north", "south"}
	for _, shop := range shops {
		x.mkdir(filepath.Join(x.remote, shop))
		x.put(filepath.Join(x.remote, shop), "a.csv", "shop\n"+shop+"\n")
		x.secrets = append(x.secrets, "FLOWRUN_SECRET_"+shop+"Password="+x.server.Location.Password)
	}
	x.run(0, "many-shops@south: succeeded")
	x.run(0, "0 files")
	for _, shop := range shops {
		out := filepath.Join(x.work, "data", "out", shop)
		x.holds(out, "a.jsonl")
		x.reads(out, "a.jsonl", `{"shop":"`+shop+`"}`+"\n")
	}
}
