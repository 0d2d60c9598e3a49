/// Rules for passwords that a program's own grammar marks, with no name beside them.
extension DetectionRule {
    static let statements: [DetectionRule] = [
        DetectionRule(
            "scram-verifier", .high, .argument, fix: changeFix, literals: "SCRAM-SHA-",
            pattern: #"SCRAM-SHA-\d{1,3}\$\d{1,7}:[\w+/=]{8,90}\$[\w+/=]{28,90}:[\w+/=]{28,90}"#),
        DetectionRule(
            "login-hash", .high, .example, fix: changeFix,
            literals: "$P$|$H$|$S$|pbkdf2_sha|pbkdf2:sha|scrypt:|grub.pbkdf2.|{SSHA|{SHA}|{SMD5}|{MD5}",
            pattern:
                #"(?:\$[PH]\$[\w./]{31}|\$S\$[\w./]{52}|(?:pbkdf2[_:]sha\d{1,3}|scrypt)[\d:$]{2,20}\$\w{8,64}\$[\w+/=]{28,128}"#
                + #"|grub\.pbkdf2\.sha512\.\d{1,9}\.[0-9A-F.]{64,600}|\{S?(?:SHA\d{0,3}|MD5)\}[\w+/]{22,120}=*)(?![\w./])"#
        ),
        // Redis writes it when it rewrites its configuration. It has no salt.
        DetectionRule(
            "login-hash", .high, .example, fix: changeFix, literals: " on #|-payload #",
            pattern: #"(?: on|-payload) #([0-9a-f]{64})(?= [~&+#-]|\r?\n)"#),
        DetectionRule(
            "key-block", .high, .token, fix: keyFix,
            literals: "-----BEGIN OpenV|---- BEGIN SSH2 ",
            pattern: #"-+ ?BEGIN (?:OpenVPN (?:Static key V1|tls-crypt-v2 \w+ key)|SSH2 ENCRYPTED PRIVATE KEY )-+"#
                + #"(?:\s|\\[rn]|[A-Z][\w-]{2,20}: [^\r\n\\]{1,100}){1,20}+([\w+/]{32,100})"#),
        DetectionRule(
            "stated-password", .high, .argument, fix: changeFix,
            literals: "PASSWORD '|password '|define(|ENV |WORD:-|CRET:-|OKEN:-|PASS:-|WORD:=|CRET:=|OKEN:=|PASS:=",
            pattern:
                #"(?|(?i:(?<= )password) \#(inSingleQuotes)|(?:WORD|CRET|OKEN|PASS):[-=]([^\s{}"']{6,200})\}"#
                + #"|define\( ?['"]\w{0,40}(?:PASSWORD|PASS|SECRET|TOKEN|(?:API|SECRET|AUTH|ACCESS)_KEY)['"], {0,20}\#(quoted)"#
                + #"|ENV \w{0,40}(?:PASSWORD|SECRET|TOKEN|(?:API|SECRET|ACCESS)_KEY) +["']?([^\s"']{4,200}))"#),
        DetectionRule(
            "dsn-password", .high, .urlPassword, fix: "take the password out of the address, and change it",
            literals: "@tcp(|@unix(", reach: 200,
            pattern:
                #"(?|(?<![^\s"'=(,/])(?!(?i:dsn|ur[il]):)[A-Za-z_][\w.-]{0,63}:(?!\d+\|)([^\s"',;}/]{3,128})|:(?!//|\d+/)([^\s:"']{3,128}))@(?:tcp|unix)\($"#
        ),
        DetectionRule(
            "piped-password", .high, .statement, fix: changeFix,
            literals: "chpasswd|-stdin|sudo -S|kinit|cryptsetup|-fd 0", reach: 260,
            pattern: #"(?|echo [\w.-]{1,32}:([^\s"'|]{4,200}) ?\| ?(?:sudo )?chpasswd"#
                + #"|echo(?: -n)? ["']([^\n"'$|]{4,200})["'] ?\| ?(?:sudo )?cryptsetup"#
                + #"|(?:echo(?: -n)?|printf(?: ['"]?%s['"]?)?) ["']?([^\s"'|]{4,200})["']? ?\| ?[^|\n]{0,160}?"#
                + #"(?:(?:password|passwd -|token)-stdin|sudo -S|kinit|cryptsetup|passphrase-fd 0))$"#),
        DetectionRule(
            "piped-password", .high, .statement, fix: changeFix, literals: "sudo -S|-stdin|kinit ",
            pattern: #"(?:sudo -S|-stdin|kinit )[^\n<]{0,160}<<< ?\#(shellWord)"#),
        DetectionRule(
            "declared-password", .high, .statement, fix: changeFix,
            literals:
                "IDENTIFIED |identified |IDENTIFIED\\040|identified\\040|PASSWORD('|machine |variable \"|ConvertTo-SecureString |stats auth "
                + "|echo '|echo \"| pass:|jdbc:oracle:|sqlplus |expdp |impdp |sqlldr |rman target |.connect(\"| on >| on ~",
            pattern: #"(?|(?:(?i:identified (?:with \w{1,40} )?by) |PASSWORD\()\#(inSingleQuotes)"#
                + #"|machine [\w.:-]{1,200}\s{1,20}login \S{1,200}\s{1,20}password (?|"([^\n"]{4,200})"|"?([^\s"]{4,200}))"#
                + #"|variable "[\w-]{0,60}(?i:password|secret|token|(?:api|secret|access)_key)" \{[^{}]{0,300}?\sdefault += \#(inDoubleQuotes)"#
                + #"|ConvertTo-SecureString (?:-String )?\#(quoted) -AsPlainText|stats auth [^\s:]{1,60}:(\S{4,200})"#
                + #"|echo ["'][\w.-]{1,32}:([^\s"']{4,200})["'] ?\| ?(?:sudo )?chpasswd"#
                + #"| pass:(?<=-passin.{6}|-passout.{6}|-password.{6}|-pass.{6})([^\s"']{4,200})"#
                + #"|(?:jdbc:oracle:\w{3,4}:|sqlplus (?:-[sS] )?|(?:expdp|impdp|sqlldr|rman target) (?:userid=)?|\.connect\(")\w{1,30}/([^\s@"'/]{4,100})@"#
                + #"| on (?:[~&+-]\S{1,100} ){0,20}>([^\s>]{4,200})(?= [~&+-]|\r?\n))"#),
        // Network devices, protocols in a trace, and scripts for `expect`.
        DetectionRule(
            "declared-password", .high, .statement, fix: changeFix,
            literals:
                "password 0 |password 7 |secret 0 |key 7 |key 0 |server community |rocommunity |rwcommunity |AUTH PLAIN |\"AUTH\" |assword:\"|AUTH | LOGIN |\"PASS |554=",
            pattern:
                #"(?|(?:password|secret|key) [07] (\S{6,200})(?=[ \t]*\r?\n)|\w+ ?community (?!public|private)(\S{6,200})"#
                + #"|AUTH PLAIN ([\w+/]{16,400}={0,2})|"AUTH" (?:"[^"]{1,60}" )?"([^"]{4,200})"(?! ")"#
                + #"|(?<![^\n"])AUTH (?:[a-z][\w.-]{0,60} )?(\S{8,200}?)(?=\r?\n|\\r\\n")|(?<=\d) LOGIN "?[\w.@-]{2,80}"? "?([^\s"]{6,200})"?(?=\r?\n)"#
                + #"|"PASS ([^\s"]{6,200})"|(?<=[|\x01])554=([^\s|\x01]{4,200})"#
                + #"|assword:"\s{1,20}\{?\s{0,20}send (?:-- )?"([^"\\]{4,200})\\[rn]")"#),
        // pgcrypto, curl's settings, a script for `ftp`, and the answer to a mail server's question for the password.
        DetectionRule(
            "declared-password", .high, .argument, fix: changeFix,
            literals: "crypt('|user = |-user=|user=\"|\nuser |UGFzc3dvcmQ6|cookie-parser",
            pattern:
                #"(?|crypt\(\#(inSingleQuotes), ?gen_salt|(?:(?<![^\n])|(?<=^--|\n--|proxy-))user ?= ?"?[\w.@-]{1,60}:([^\s"]{6,200})|\nuser [\w.@-]{1,60} ([^\s=;]{6,200})"#
                + #"(?=\r?\n\s{0,8}(?:m?(?:put|get|delete)|bin|ascii|l?cd|ls|(?:mk)?dir|prompt|passive|quote|bye|quit|hash|type|pwd|#))"#
                + #"|UGFzc3dvcmQ6[^\n]{0,8}\n(?:[^\n]{0,80}?[ >'"])?([\w+/]{8,200}+={0,2})(?=\r?\n|\\r|['"])"#
                + #"|cookie-parser["']\)\(\#(quoted))"#),
        // What MySQL logs at its first start, and a login to IRC.
        DetectionRule(
            "declared-password", .high, .argument, fix: changeFix,
            literals: "generated for root@|Serv IDENTIFY |Serv :IDENTIFY |Serv identify ",
            pattern:
                #"(?|generated for root@localhost: (\S{8,64})|Serv :?(?i:IDENTIFY) (?:\S{1,40} )?(\S{6,200}))(?=\r?\n)"#
        ),
        // Settings and arguments whose names say nothing.
        DetectionRule(
            "declared-password", .high, .argument, fix: changeFix,
            literals:
                "--from-literal|encrypt = \"|encrypt  |CWJAP|\"encrypt\": |-server host |-server key |MONITOR |nprotect | user_|AUTH\r\n$",
            pattern:
                #"(?|--from-literal[= ]["']?(?![\w.-]{0,40}(?i:user|host|name|url|port|env|id)s?=)[\w.-]{1,60}=(?=\S{0,19}[A-Z]|\S{20})\#(shellWord)"#
                + #"|encrypt(?: +=|":) "([\w+/]{22,43}=)"|CWJAP\w{0,4}="[^"\n]{1,32}","([^"\n]{8,64})"|-server (?:host \S{1,60} (?:\S{1,20} \d{1,5} ){0,2})?key (?![07] )(\S{6,200})"#
                + #"|MONITOR \S{1,60}@\S{1,60} \d \S{1,40} (\S{6,200})|nprotect (?:Password:=)?"([^"\n]{6,200})""#
                + #"|(?<=\s) user_(?!id|name|agent)\w{1,40}="([^"\s]{8,200})"(?=;|\r?\n\s{0,20}user_)|(?<=\*2\r\n\$4\r\n)AUTH\r\n\$\d{1,3}\r\n(\S{6,200}))"#
        ),
        // A name and its password in one word, and the configurations that have a password in a fixed place.
        DetectionRule(
            "declared-password", .high, .argument, fix: changeFix,
            literals:
                "Buffer.from(|btoa(|b64encode(|USERPWD, |register => |option key |createUser |:CL:|.login '|.login \"",
            pattern:
                #"(?|(?:Buffer\.from\(|btoa\(|b64encode\(b?|USERPWD, )["'](?!data:|sha\d)[\w.@-]{2,40}:([^\s"'{}$%/;,:]{6,100})["']"#
                + #"|register => [\w.+-]{1,60}:([^\s:@]{6,100})[:@]|option key \#(quoted)|:CL:(\S{6,100})"#
                + #"|createUser \S{1,60} (?:MD5|SHA\S{0,4}) \#(shellWord)|\.login \#(argument), \#(quoted))"#),
        // Java's key stores and logins take a password in no other form.
        DetectionRule(
            "login-call", .high, .argument, fix: changeFix, literals: "\".toCharArray(", reach: 80,
            pattern: #""([^"\s]{6,40})"\.toCharArray\($"#),
        DetectionRule(
            "login-call", .high, .statement, fix: changeFix,
            literals:
                "_connect(|mysqli(|PDO(|getConnection(|.login(|>login(|Sequelize(|Credential(|Credentials(|Auth(|auth=(",
            pattern:
                #"(?|(?:_connect(?<=mysql.{8}|mysqli.{8})|mysqli|PDO|getConnection|Sequelize)\( ?(?:\#(argument), ?){2}(?=["']\S{4,200}["'])\#(quoted)"#
                + #"|(?:[.>]login|Credentials?|(?<!require|check|has)Auth|auth=)\( ?(?:\#(argument), ?){0,2}["'][^"'\n]{1,100}["'], ?(?=["']\S{4,200}["'])\#(quoted) ?\))"#
        ),
    ]

    /// `CommandWords` finds its values. No key is its own.
    static let commandPassword: DetectionRule = DetectionRule(
        "command-password", .high, .password, fix: "change the password, and give it to the command in a file",
        key: "(*FAIL)")

    private static let changeFix: String = "change the password, and protect or wipe the file"
    private static let shellWord: String = #"(?|\#(quoted)|([^\s"';|&)]{4,200}))"#
    private static let quoted: String = #"(?|\#(inSingleQuotes)|\#(inDoubleQuotes))"#
    /// A quote inside a shell's quotes, or a language's.
    private static let innerQuote: String = #"(?:'\\''|'"'"'|\\')"#
    /// A backslash may escape nothing, so an inner quote counts only if a word goes on after it.
    private static let inSingleQuotes: String =
        #"(?|\#(innerQuote)([^'\n]{4,200}?)\#(innerQuote)|'(?![^'\n]{0,3}'(?:[;,)\s]|$)|"\$)((?:\\\\|\#(innerQuote)(?=[,!#%*^-]?\w)|''|[^'\n])++)')"#
    private static let inDoubleQuotes: String = #""(?![^"\n]{0,3}"(?!\w))((?:\\\\|[\\`"]"(?=\w)|[^"\n])++)""#
    private static let argument: String = #"(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[\w$]{1,40})"#
}
