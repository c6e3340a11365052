package main

import (
	"encoding/json"
	"maps"
	"strings"
)

type settings map[string]any

func (s settings) with(more settings) settings {
	merged := maps.Clone(s)
	maps.Copy(merged, more)
	return merged
}

type node struct {
	kind     string
	settings settings
}

// flow is a row of nodes behind a Timer.
type flow struct {
	timer  settings
	server settings // the connection named "server", if a writer needs it
	nodes  []node
}

func chain(nodes ...node) flow { return flow{nodes: nodes} }

func listFolder(dir string) node {
	return node{"ListFiles", settings{"TransferProtocol": "Local", "RemotePath": dir}}
}

// readFolder is the nodes that open each file of a folder on this machine, followed by more.
func readFolder(dir string, more ...node) []node {
	return append([]node{listFolder(dir), {kind: "ReadFile"}}, more...)
}

func (f flow) json() []byte {
	var nodes, wires []settings
	previous := ""
	for _, n := range append([]node{{"Timer", f.timer}}, f.nodes...) {
		id := strings.ToLower(n.kind)
		nodes = append(nodes, settings{"Id": id, "Type": n.kind, "Settings": settings{}.with(n.settings)})
		if previous != "" {
			wires = append(wires, settings{"From": previous, "To": id})
		}
		previous = id
	}
	file := settings{"Nodes": nodes, "Wires": wires}
	if f.server != nil {
		file["Connections"] = settings{"server": f.server}
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		panic(err) // settings are literals in this package
	}
	return text
}
