// Package nodes lists the nodes and stores that flowrun comes with.
package nodes

import (
	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/autodecoder"
	"github.com/flowrun/flowrun/nodes/bookmark"
	"github.com/flowrun/flowrun/nodes/check"
	"github.com/flowrun/flowrun/nodes/collectfiles"
	"github.com/flowrun/flowrun/nodes/csvdecoder"
	"github.com/flowrun/flowrun/nodes/decrypt"
	"github.com/flowrun/flowrun/nodes/distinct"
	"github.com/flowrun/flowrun/nodes/encode"
	"github.com/flowrun/flowrun/nodes/encrypt"
	"github.com/flowrun/flowrun/nodes/exceldecoder"
	"github.com/flowrun/flowrun/nodes/explode"
	"github.com/flowrun/flowrun/nodes/fileaction"
	"github.com/flowrun/flowrun/nodes/filefromurl"
	"github.com/flowrun/flowrun/nodes/filter"
	"github.com/flowrun/flowrun/nodes/flatdecoder"
	"github.com/flowrun/flowrun/nodes/iifdecoder"
	"github.com/flowrun/flowrun/nodes/jsondecoder"
	"github.com/flowrun/flowrun/nodes/listfiles"
	"github.com/flowrun/flowrun/nodes/log"
	"github.com/flowrun/flowrun/nodes/lookup"
	"github.com/flowrun/flowrun/nodes/mapper"
	"github.com/flowrun/flowrun/nodes/notify"
	"github.com/flowrun/flowrun/nodes/parquetdecoder"
	"github.com/flowrun/flowrun/nodes/pollfiles"
	"github.com/flowrun/flowrun/nodes/rawdecoder"
	"github.com/flowrun/flowrun/nodes/readfile"
	"github.com/flowrun/flowrun/nodes/readtable"
	"github.com/flowrun/flowrun/nodes/route"
	"github.com/flowrun/flowrun/nodes/runflow"
	"github.com/flowrun/flowrun/nodes/sendhttp"
	"github.com/flowrun/flowrun/nodes/sort"
	"github.com/flowrun/flowrun/nodes/summarize"
	"github.com/flowrun/flowrun/nodes/timer"
	"github.com/flowrun/flowrun/nodes/unzip"
	"github.com/flowrun/flowrun/nodes/upload"
	"github.com/flowrun/flowrun/nodes/writefile"
	"github.com/flowrun/flowrun/nodes/writerecords"
	"github.com/flowrun/flowrun/nodes/writetable"
	"github.com/flowrun/flowrun/nodes/xmldecoder"
	"github.com/flowrun/flowrun/nodes/zip"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/azure"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/gcs"
	"github.com/flowrun/flowrun/store/hdfs"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/store/s3"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/smb"
)

// Builtin returns the registry of the flowrun binary. The nodes are in the order of the reference.
func Builtin() engine.Registry {
	return engine.Registry{
		Nodes: []*engine.NodeType{
			timer.Type,
			upload.Type,
			collectfiles.Type,
			listfiles.Type,
			pollfiles.Type,
			filefromurl.Type,
			readtable.Type,
			readfile.Type,
			unzip.Type,
			decrypt.Type,
			encrypt.Type,
			zip.Type,
			csvdecoder.Type,
			exceldecoder.Type,
			flatdecoder.Type,
			jsondecoder.Type,
			xmldecoder.Type,
			parquetdecoder.Type,
			iifdecoder.Type,
			rawdecoder.Type,
			autodecoder.Type,
			filter.Type,
			mapper.Type,
			route.Type,
			explode.Type,
			bookmark.Type,
			check.Type,
			lookup.Type,
			sort.Type,
			distinct.Type,
			summarize.Type,
			encode.Type,
			writefile.Type,
			writerecords.Type,
			writetable.Type,
			sendhttp.Type,
			fileaction.Type,
			runflow.Type,
			log.Type,
			notify.Type,
		},
		Drivers: store.Drivers{
			store.FTP: ftp.New, store.SFTP: sftp.New, store.FTPS: ftp.New, store.Local: local.New,
			store.S3: s3.New, store.Azure: azure.New, store.GCS: gcs.New, store.SMB: smb.New, store.HDFS: hdfs.New,
		},
	}
}
