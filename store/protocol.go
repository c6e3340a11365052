package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Protocol is a way to reach files. [RegisterProtocol] adds to the built-in ones.
type Protocol int

// The built-in protocols, numbered as in flow files.
const (
	FTP Protocol = iota + 1
	SFTP
	FTPS
	Local
	S3
	Azure
	GCS
	SMB
	HDFS
)

// ProtocolInfo is what flowrun has to know of a protocol before it has a driver for it.
type ProtocolInfo struct {
	Name    string   // the value of TransferProtocol
	Schemes []string // of a URL in RemotePath; messages show the first
	Port    int      // the usual one
	// ObjectStore means that it has a Bucket and an Endpoint in place of a host. There a file appears whole or
	// not at all, a folder is only the start of its files' names, and a rename is a copy and a delete.
	ObjectStore bool
	// Settings names those of [Location] that an added protocol uses, for the editor to show.
	Settings []string
}

var protocols = []ProtocolInfo{
	FTP:   {Name: "FTP", Schemes: []string{"ftp"}, Port: 21},
	SFTP:  {Name: "SFTP", Schemes: []string{"sftp"}, Port: 22},
	FTPS:  {Name: "FTPS", Schemes: []string{"ftps"}, Port: 21},
	Local: {Name: "Local", Schemes: []string{"file"}},
	S3:    {Name: "S3", Schemes: []string{"s3"}, ObjectStore: true},
	Azure: {Name: "Azure", Schemes: []string{"wasbs", "wasb", "abfss", "abfs"}, ObjectStore: true},
	GCS:   {Name: "GCS", Schemes: []string{"gs"}, ObjectStore: true},
	SMB:   {Name: "SMB", Schemes: []string{"smb"}, Port: 445},
	HDFS:  {Name: "HDFS", Schemes: []string{"hdfs"}, Port: 8020},
}

// RegisterProtocol adds a protocol, whose driver then goes into [Drivers]. Call it while the program
// initializes. It panics if the name or a scheme is missing or taken.
func RegisterProtocol(info ProtocolInfo) Protocol {
	sameName := func(name string) bool { return strings.EqualFold(name, info.Name) }
	known := func(scheme string) bool { return protocolOf(scheme) != 0 }
	if info.Name == "" || len(info.Schemes) == 0 || slices.ContainsFunc(FTP.Choices(), sameName) || slices.ContainsFunc(info.Schemes, known) {
		panic(fmt.Sprintf("store: the protocol %q needs a name and a URL scheme of its own", info.Name))
	}
	protocols = append(protocols, info)
	return Protocol(len(protocols) - 1)
}

// Choices names the protocols, from number 1.
func (Protocol) Choices() (names []string) {
	for _, info := range protocols[1:] {
		names = append(names, info.Name)
	}
	return names
}

// AddedProtocolsWith names the added protocols that use a setting of [Location].
func AddedProtocolsWith(setting string) (names []string) {
	for _, info := range protocols {
		if slices.Contains(info.Settings, setting) {
			names = append(names, info.Name)
		}
	}
	return names
}

func (p Protocol) String() string { return protocols[p].Name }

// ID names the protocol in stored state. An added protocol's number depends on the program, so it goes by its name.
func (p Protocol) ID() string {
	if p > HDFS {
		return p.String()
	}
	return strconv.Itoa(int(p))
}

func (p Protocol) isObjectStore() bool { return protocols[p].ObjectStore }

// protocolOf returns 0 for an unknown scheme.
func protocolOf(scheme string) Protocol {
	matches := func(other string) bool { return strings.EqualFold(other, scheme) }
	return Protocol(max(0, slices.IndexFunc(protocols, func(info ProtocolInfo) bool { return slices.ContainsFunc(info.Schemes, matches) })))
}

func knownSchemes() string {
	var all []string
	for _, info := range protocols[1:] {
		all = append(all, info.Schemes[0]+":")
	}
	return strings.Join(all, ", ")
}
