package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/test/realserver"
)

// buckets has each job with many small files twice: beside rclone as it comes, and tuned.
func buckets() []workload {
	small, large := smallFiles(1000, 4<<10), largeFile(512<<20)
	sftpAndS3 := func(l *lab) error { return errors.Join(serve(realserver.OpenSSH, far)(l), serveS3(l)) }
	// As many requests as flowrun makes at once, and none that can be left out.
	inParts := []string{"--transfers", "128", "--checkers", "128", "--multi-thread-streams", "8", "--no-check-dest", "--use-server-modtime",
		"--s3-no-check-bucket", "--s3-no-head", "--s3-disable-checksum", "--s3-upload-concurrency", "8", "--s3-upload-cutoff", "5M"}
	tuned := append(slices.Clip(inParts), "--s3-no-head-object") // with which rclone takes an upload in parts for empty
	direct := settings{"Direct": true, "IfExists": "Replace"}
	return []workload{
		{"s3-small-far-defaults", target{ratio: 2}, serveS3, fromBucket(small, nil)},
		{"s3-small-far", target{ratio: 1}, serveS3, fromBucket(small, tuned)},
		{"s3-large-far", target{ratio: 1}, serveS3, fromBucket(large, tuned)},
		{"s3-upload-small-far-defaults", target{ratio: 2}, serveS3, toBucket(small, nil, nil)},
		{"s3-upload-small-far", target{ratio: 1}, serveS3, toBucket(small, tuned, nil)},
		{"s3-upload-direct-far", target{ratio: 1}, serveS3, toBucket(small, tuned, direct)},
		{"s3-upload-large-far", target{ratio: 1}, serveS3, toBucket(large, inParts, nil)},
		{"sftp-to-s3-small-far-defaults", target{ratio: 2}, sftpAndS3, sftpToBucket(small, nil)},
		{"sftp-to-s3-small-far", target{ratio: 1}, sftpAndS3, sftpToBucket(small, tuned)},
		{"sftp-to-s3-large-far", target{ratio: 1}, sftpAndS3, sftpToBucket(large, inParts)},
	}
}

// serveS3 starts SeaweedFS behind a relay.
func serveS3(l *lab) error {
	s, err := realserver.StartBucket(realserver.SeaweedFS)
	if err != nil {
		return err
	}
	l.atClose(s.Stop)
	l.bucket = s.Location
	return l.relay(s.Location.Port)
}

func (l *lab) bucketSettings() settings {
	at := l.bucket
	return settings{"RemotePath": fmt.Sprintf("s3://%s/in", at.Bucket), "Endpoint": fmt.Sprintf("http://%s:%d", far, at.Port),
		"AccessKeyId": at.AccessKeyID, "SecretAccessKey": at.SecretAccessKey}
}

func rcloneBucket(at store.Location, host string) string {
	return fmt.Sprintf(":s3,provider=SeaweedFS,endpoint='http://%s:%d',access_key_id=%s,secret_access_key=%s:%s/in",
		host, at.Port, at.AccessKeyID, at.SecretAccessKey, at.Bucket)
}

func rcloneCopy(from, to string, flags []string) []contestant {
	name := "rclone"
	if flags == nil {
		name = "rclone, defaults"
	}
	return []contestant{peer(name, slices.Concat([]string{"rclone", "--config", "/dev/null", "copy", from, to}, flags)...)}
}

// tend has rclone fill, empty or fetch the bucket, with no delay.
func (l *lab) tend(arguments ...string) error {
	_, err := l.output(append([]string{"rclone", "--config", "/dev/null", "--transfers", "16", "--s3-no-check-bucket"}, arguments...)...)
	return err
}

func (l *lab) emptyBucket() error { return l.tend("delete", rcloneBucket(l.bucket, near)) }

func (l *lab) bucketHolds(set fileSet) func() error {
	return func() error {
		copied := l.path("bucket")
		return inOrder(func() error { return l.renew(copied) },
			func() error { return l.tend("copy", rcloneBucket(l.bucket, near), copied) }, func() error { return set.isIn(copied) })
	}
}

func fromBucket(input func(*lab) fileSet, flags []string) func(*lab) race {
	return func(l *lab) race {
		set := input(l)
		return race{
			about: set.about + ", " + l.server.about,
			flow:  chain(node{"CollectFiles", l.bucketSettings().with(settings{"LocalFileGroup": "/out", "DeduplicateFiles": true})}),
			peers: rcloneCopy(rcloneBucket(l.bucket, far), l.out(), flags),
			fill: func() error {
				return errors.Join(set.writeTo(l.in()), l.tend("copy", l.in(), rcloneBucket(l.bucket, near)))
			},
			check: func() error { return set.isIn(l.out()) },
		}
	}
}

// toBucket has flowrun publish each file exactly once, unless more says otherwise. Rclone only copies.
func toBucket(input func(*lab) fileSet, flags []string, more settings) func(*lab) race {
	return func(l *lab) race {
		set := input(l)
		write := node{"WriteFile", settings{"Connection": "server", "Path": "/%FILENAME%"}.with(more)}
		return race{
			about: set.about + ", " + l.server.about,
			flow:  flow{server: l.bucketSettings(), nodes: readFolder(l.in(), write)},
			peers: rcloneCopy(l.in(), rcloneBucket(l.bucket, far), flags),
			fill:  func() error { return set.writeTo(l.in()) },
			reset: l.emptyBucket,
			check: l.bucketHolds(set),
		}
	}
}

func sftpToBucket(input func(*lab) fileSet, flags []string) func(*lab) race {
	return func(l *lab) race {
		set, at := input(l), l.server.location
		options := ""
		if flags != nil {
			options = ",shell_type=none,disable_hashcheck=true,chunk_size=255k,connections=32"
		}
		source := fmt.Sprintf(":sftp%s,key_file=%v,host=%s,port=%v,user=%v:%s", options, at["ClientCredentials"], far, at["Port"], at["UserName"], l.server.dir)
		return race{
			about: set.about + ", " + l.server.about + " to each",
			flow: flow{server: l.bucketSettings(), nodes: []node{
				l.collect(nil), {kind: "ReadFile"}, {"WriteFile", settings{"Connection": "server", "Path": "/%FILENAME%"}},
			}},
			peers: rcloneCopy(source, rcloneBucket(l.bucket, far), flags),
			fill:  l.offer(set),
			reset: l.emptyBucket,
			check: l.bucketHolds(set),
		}
	}
}
