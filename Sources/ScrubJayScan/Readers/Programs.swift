import ScrubJayFormats

/// Where programs take a secret that no option's name gives away.
struct Program: Sendable {
    enum Place: Sendable {
        /// After an option, in the same word or in the next.
        case option(String)
        /// Only in the same word.
        case joined(String)
        /// After an option, a user's name and one of these signs.
        case login(String, StaticString)
        /// That many words after this one, not counting options. An empty word is the program's name.
        case operand(String, Int)
    }

    let names: [String]
    let places: [Place]
    /// A word that the command must have.
    var verb: String?

    private init(_ names: String, verb: String? = nil, _ places: Place...) {
        self.names = names.split(separator: " ").map(String.init)
        self.verb = verb
        self.places = places
    }

    static let byName: [[UInt8]: Program] = all.reduce(into: [:]) { all, program in
        for name in program.names { all[Array(name.utf8)] = program }
    }

    static let all: [Program] = [
        Program("mysqladmin mariadb-admin", .joined("-p"), .operand("password", 1)),
        Program(
            "mysql mysqldump mysqlimport mysqlcheck mysqlshow mysqlsh mysqlpump mysqlbinlog mariadb mariadb-dump mariabackup "
                + "xtrabackup mydumper 7z 7za 7zr unrar", .joined("-p")),
        Program(
            "sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh cypher-shell rdesktop useradd "
                + "usermod rabbitmqadmin ncftpput ncftpget evil-winrm iscsiadm amqp-publish", .option("-p")),
        Program("docker podman buildah skopeo oras helm nerdctl crane az oc cf argocd", verb: "login", .option("-p")),
        Program("sqlcmd osql bcp tsql isql sqsh ipmitool mosquitto_pub mosquitto_sub unzip zip", .option("-P")),
        Program(
            "curl lftp http https httpie", .login("-u", ":,"), .login("--user", ":"), .login("-U", ":"),
            .login("--proxy-user", ":"), .login("-a", ":")),
        Program("etcdctl", .login("--user", ":")),
        Program("smbclient rpcclient smbcacls samba-tool winexe", .login("-U", "%"), .login("--user", "%")),
        Program("redis-cli valkey-cli redis-benchmark keydb-cli", .option("-a"), .operand("AUTH", 1)),
        Program(
            "ldapsearch ldapmodify ldapadd ldapdelete ldapwhoami ldappasswd slappasswd", .option("-w"), .option("-s")),
        Program("snmpwalk snmpget snmpset snmpbulkwalk snmptrap", .option("-c"), .option("-A"), .option("-X")),
        Program("htpasswd mosquitto_passwd", .operand("", 3), .operand("", 2)),
        Program("plink pscp psftp putty", .option("-pw")),
        Program("xfreerdp wlfreerdp", .joined("/p:")),
        Program("openssl", .option("-k"), .option("-K"), .option("-hmac"), .joined("pass:")),
        Program("ssh-keygen", .option("-N"), .option("-P")),
        Program("keytool", .option("-new")),
        Program("schtasks", .option("/rp"), .option("/RP"), .option("/p"), .option("/P")),
        Program("swaks", .option("-ap")),
        Program("signtool", .option("/p")),
        Program("security", verb: "unlock-keychain", .option("-p")),
        Program(
            "rabbitmqctl", .operand("add_user", 2), .operand("change_password", 2), .operand("authenticate_user", 2)),
        Program("gh", verb: "secret", .option("--body"), .option("-b")),
        Program("aws", verb: "configure", .operand("aws_secret_access_key", 1), .operand("aws_session_token", 1)),
        Program("nmcli", .option("password"), .option("wifi-sec.psk")),
        Program("steamcmd", .operand("+login", 2)),
        Program("wpa_passphrase", .operand("", 2)),
        Program("vault bao", .operand("login", 1), .operand("unseal", 1)),
        Program("mc mcli", verb: "alias", .operand("set", 4)),
        Program("net", .operand("user", 2), .operand("use", 2), .operand("use", 3), .login("-U", "%")),
    ]
}
