package store

import "time"

// TransferMode says whether an FTP server may convert line ends.
type TransferMode int

// The transfer modes.
const (
	Binary TransferMode = iota + 1
	ASCII
)

// Choices names the modes, from number 1.
func (TransferMode) Choices() []string { return []string{"Binary", "Ascii"} }

// FTPClient says which of two clients speaks FTP.
type FTPClient int

// The FTP clients.
const (
	FastFTP FTPClient = iota + 1
	BasicFTP
)

// Choices names the clients, from number 1.
func (FTPClient) Choices() []string { return []string{"Fast", "Basic"} }

// Location says where files are and how to reach them. Its fields are settings in flow files; the
// "for" tag names the protocols to which one applies.
type Location struct {
	TransferProtocol Protocol `default:"SFTP" main:"true" doc:"How to reach the files."`
	RemoteHost       string   `default:"localhost" for:"FTP,SFTP,FTPS,SMB,HDFS" main:"true" doc:"The server's name or address."`
	Port             int      `min:"0" max:"65535" for:"FTP,SFTP,FTPS,SMB,HDFS" main:"true" doc:"The server's port. 0 means the protocol's usual one."`
	RemotePath       string   `main:"true" doc:"The folder. On SFTP, FTP and FTPS, one that does not start with / lies below the login folder, and on SFTP empty means that folder. A mainframe's data sets are given in single quotes. A URL (sftp:, ftp:, ftps:, file:, s3:, wasbs:, abfss:, gs:, smb:, hdfs:) also sets the protocol, the host, the port and the bucket or share."`
	UserName         string   `max:"256" for:"FTP,SFTP,FTPS,Azure,SMB,HDFS" main:"true" doc:"The account to log in as. On Azure, the storage account."`
	Password         string   `max:"256" secret:"true" for:"FTP,SFTP,FTPS,Azure,SMB" main:"true" doc:"The account's password, best given as =Secrets.Name. On Azure, the account's key. SFTP offers it only when it is set, also as keyboard-interactive."`

	ClientCredentials      string `for:"SFTP,FTPS" doc:"Files separated by semicolons: private keys for SFTP, client certificates (PEM or PKCS#12) for FTPS."`
	KeyPassphrase          string `secret:"true" for:"SFTP,FTPS" doc:"The passphrase of the files in ClientCredentials."`
	HostKey                string `for:"SFTP" doc:"The server's public key, or its SHA256: fingerprint. With neither this nor KnownHostsFile, the first key seen is stored and a changed key is refused."`
	KnownHostsFile         string `for:"SFTP" doc:"An OpenSSH known_hosts file that lists the server."`
	CaFile                 string `for:"FTPS,S3,Azure,GCS" doc:"A PEM file of the authorities to trust in place of the system's."`
	CertificateFingerprint string `for:"FTPS" doc:"The SHA-256 fingerprint of the one server certificate to trust."`
	ImplicitTLS            bool   `name:"ImplicitTls" for:"FTPS" doc:"Start with TLS, usually on port 990, instead of asking for it."`

	Bucket                string `for:"S3,Azure,GCS" main:"true" doc:"The bucket. On Azure, the container."`
	Region                string `for:"S3" main:"true" doc:"The bucket's region, such as eu-west-1. If it is empty, the store is asked."`
	Endpoint              string `for:"S3,Azure,GCS" main:"true" doc:"The address of a compatible store or an emulator, such as https://minio.example.com:9000. Empty means the provider's own."`
	AccessKeyID           string `name:"AccessKeyId" for:"S3" main:"true" doc:"The id of the access key."`
	SecretAccessKey       string `secret:"true" for:"S3" main:"true" doc:"The secret of the access key, best given as =Secrets.Name."`
	SessionToken          string `secret:"true" for:"S3" doc:"The token that goes with a temporary access key."`
	ServerSideEncryption  string `for:"S3" doc:"The encryption to ask for on new objects, where the bucket's policy demands that: AES256, aws:kms or aws:kms:dsse."`
	KMSKeyID              string `name:"KmsKeyId" for:"S3" doc:"The ARN of the KMS key for new objects. It implies aws:kms."`
	ACL                   string `name:"Acl" for:"S3" doc:"The canned ACL of new objects, such as bucket-owner-full-control."`
	RequesterPays         bool   `for:"S3" doc:"Agree to pay for requests and downloads, as some buckets demand."`
	DeleteSnapshots       bool   `for:"Azure" doc:"When a blob is deleted or moved, delete its snapshots too. Without this, such a blob stays."`
	SasURI                string `name:"SasUri" secret:"true" for:"Azure" main:"true" doc:"A shared access signature, as the whole URI of an account or a container, in place of UserName and Password."`
	ServiceAccount        string `secret:"true" for:"GCS" main:"true" doc:"A service account's JSON key: the name of its file, or its text."`
	UseAmbientCredentials bool   `for:"S3,Azure,GCS" doc:"Use the credentials that the provider's own tools find on this machine: in environment variables, a profile or a login, or else its cloud role."`
	Share                 string `for:"SMB" main:"true" doc:"The share. If it is empty, it is the first part of RemotePath."`
	Domain                string `for:"SMB" doc:"The Windows domain of the account."`

	Proxy        string `secret:"true" for:"FTP,SFTP,FTPS,S3,Azure,GCS,SMB,HDFS" doc:"A proxy for every connection: socks5://host:port or http://host:port, with user:password@ before the host if it wants a login."`
	JumpHost     string `for:"SFTP" doc:"An SSH server through which to reach RemoteHost, as user@host:port. The user defaults to UserName, and the port to 22. It is offered the keys in ClientCredentials, and never Password."`
	JumpPassword string `max:"256" secret:"true" for:"SFTP" doc:"The password at JumpHost."`
	JumpHostKey  string `for:"SFTP" doc:"What HostKey is for RemoteHost, for JumpHost. Without it, KnownHostsFile or the first key seen decides."`

	MaxConnections       int      `default:"4" min:"1" max:"64" for:"FTP,SFTP,FTPS,S3,Azure,GCS,SMB,HDFS" doc:"The most connections to open. A server that allows fewer works too. On S3, Azure and GCS, each stands for 32 requests at once, and on HDFS for 8 files at once."`
	TimeoutSeconds       float64  `default:"30" min:"0.01" for:"FTP,SFTP,FTPS,S3,Azure,GCS,SMB,HDFS" doc:"How long to wait without progress, at any stage. A slow transfer that moves is never cut."`
	Retries              int      `default:"2" min:"0" max:"1000" doc:"How often to try again after a network fault. A refused login is never tried again."`
	RetryIntervalSeconds float64  `default:"1" min:"0" doc:"The wait before the first retry. It doubles with each further one."`
	RetryableErrors      []string `doc:"Reply codes or texts that also count as network faults."`
	StayConnectedSeconds float64  `default:"60" min:"-1" for:"FTP,SFTP,FTPS,S3,Azure,GCS,SMB,HDFS" doc:"How long to keep idle connections between runs: 0 never, -1 always."`

	SequentialReads  bool         `for:"FTP,SFTP,FTPS" doc:"For servers that let a file be read only once: read one file at a time, front to back, and ask nothing about it once it is open."`
	LegacyAlgorithms bool         `for:"SFTP,FTPS" doc:"Also offer the outdated ciphers and key exchanges that old servers need."`
	TransferMode     TransferMode `default:"Binary" for:"FTP,FTPS" doc:"Ascii lets the server convert text, as mainframes need."`
	FTPClient        FTPClient    `name:"FtpClient" default:"Fast" for:"FTP,FTPS" doc:"Basic sends one command at a time and checks each listing against NLST. It is slower, and for servers that cannot follow Fast."`
	SiteCommands     []string     `for:"FTP,FTPS" doc:"SITE commands to send after each login, such as RECFM=FB LRECL=80."`
	ServerTimeZone   string       `for:"FTP,FTPS" doc:"The zone of the times in LIST replies, such as Europe/Berlin."`
	ListPattern      string       `for:"FTP,FTPS" doc:"A regular expression for LIST lines in no known form, with the groups name and, if the lines have them, size, time and dir."`
	AllVersions      bool         `for:"FTP,FTPS" doc:"List every version of a VMS file, not only the newest."`
}

// Timeout is TimeoutSeconds as a duration.
func (l Location) Timeout() time.Duration { return seconds(l.TimeoutSeconds) }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
