package document

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/store"
)

// slot is what is known of one plain value among a flow's settings and parameters.
type slot struct {
	where  Problem
	secret bool
	// literal says that the value is the whole of a secret setting or parameter, so that =Secrets.Name could take its place.
	literal bool
	// plain says that the value is a parameter for which no secret can stand: it picks a secret, or is not read by its name.
	plain   bool
	reaches []string // each a setting's name, with the address of the server that it is for
}

type surveyor struct {
	slots               map[*flows.Value]*slot
	params, connections *flows.Value
	values              map[string]any // of the parameters
}

var (
	// paramMention has no name where the parameters are used as a whole.
	paramMention = pattern(`Params(?:\s*\??\.\s*([\pL\pN_$]+)|\s*\[\s*["']([^"'\\]+)["']\s*\])?`)
	onlyParam    = pattern(`^\s*Params\.[\pL\pN_]+\s*$`)
	secretChoice = pattern(`Secrets\s*\[[^\]]*Params`)
	// secretName is for settings that no declaration has, which may be mistyped.
	secretName  = pattern(`(?i)pas+w|pas+phr|pwd|secret|token|privatekey|sasuri|serviceaccount|database|headers`)
	addressName = pattern(`(?i)(host|port|url|uri|endpoint|server|protocol|proxy|remotepath)$`)
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// survey finds a flow's literal secrets, and where each would be sent by any of its instances.
func survey(flow *flows.Value, options runner.Options) map[*flows.Value]*slot {
	params, instances := flow.Member("Params"), flow.Member("Instances").Members
	slots := surveyWith(params, flow, options)
	for _, instance := range instances[:min(len(instances), flows.MaxInstances)] {
		for v, found := range surveyWith(flows.Overlay(params, instance.Value), flow, options) {
			known := slots[v]
			if known == nil {
				found.where.Instance, slots[v] = instance.Key, found
				continue
			}
			known.secret, known.literal = known.secret || found.secret, known.literal || found.literal
			for _, to := range found.reaches {
				if !slices.Contains(known.reaches, to) {
					known.reaches = append(known.reaches, to)
				}
			}
		}
	}
	return slots
}

// surveyWith is survey for one set of parameters.
func surveyWith(params, flow *flows.Value, options runner.Options) map[*flows.Value]*slot {
	s := &surveyor{slots: map[*flows.Value]*slot{}, params: params, connections: flow.Member("Connections"), values: map[string]any{}}
	for _, m := range s.params.Members {
		s.values[m.Key] = m.Value.Any()
		eachLeaf(m.Value, func(v *flows.Value) {
			named := v.Kind != flows.Bool && v.Text != "" && engine.IsSecretParam(m.Key) && !namesSecret(v)
			s.slots[v] = &slot{where: Problem{Setting: "Params." + m.Key}, secret: named || engine.SecretsInURLs(v.Text) != nil, literal: named && v.Kind == flows.String}
		})
	}
	for name, text := range options.Params {
		if m := s.params.Get(name); m != nil {
			name = m.Key
		}
		s.values[name] = text
	}
	for _, group := range s.connections.Members {
		s.object(group.Value, engine.LocationSettings(), Problem{Connection: group.Key})
	}
	for _, node := range flow.Member("Nodes").Items {
		var settings []engine.Setting
		if kind := options.Registry.Node(strings.TrimSpace(node.Member("Type").Text)); kind != nil {
			settings = kind.Settings()
		}
		s.object(node.Member("Settings"), settings, Problem{Node: node.Member("Id").Text})
	}
	return s.slots
}

func (s *surveyor) object(object *flows.Value, settings []engine.Setting, at Problem) {
	for _, item := range object.Items {
		s.object(item, settings, at)
	}
	name, alone := s.resolve(object.Member("Connection")), true
	c, _ := declared(settings, "Connection")
	for _, group := range s.connections.Members {
		if c.Type == engine.TypeText && (strings.EqualFold(group.Key, name) || strings.HasPrefix(name, "=")) { // a secret may pick any
			alone = false
			inherited := slices.DeleteFunc(slices.Clone(group.Value.Members), func(m flows.Member) bool { return object.Get(m.Key) != nil })
			s.members(&flows.Value{Members: append(inherited, object.Members...)}, settings, at)
		}
	}
	if alone {
		s.members(object, settings, at)
	}
}

// members surveys the settings that are in force together.
func (s *surveyor) members(inForce *flows.Value, settings []engine.Setting, at Problem) {
	address := sync.OnceValue(func() string { return s.address(inForce, settings) })
	for _, m := range inForce.Members {
		setting, known := declared(settings, m.Key)
		if !known {
			setting.Name, setting.Secret = m.Key, secretName().MatchString(m.Key)
		}
		where := at
		where.Setting = strings.TrimPrefix(at.Setting+"."+setting.Name, ".")
		if m.Value.Kind >= flows.List && (len(fieldsOf(setting)) > 0 && setting.Type != engine.TypeMap || !known && !setting.Secret) {
			s.object(m.Value, fieldsOf(setting), where)
		}
		if setting.Secret && setting.Type == engine.TypeMap && m.Value.Kind == flows.Object {
			s.headers(m.Value, setting, where, address)
			continue
		}
		eachLeaf(m.Value, func(v *flows.Value) { s.leaf(v, setting, where, address) })
		if setting.Name == "Params" {
			s.passed(m.Value, s.resolve(inForce.Member("Flow")), where)
		}
	}
}

// headers surveys a secret map, in which an entry such as Content-Type is no secret.
func (s *surveyor) headers(headers *flows.Value, setting engine.Setting, where Problem, address func() string) {
	for _, m := range headers.Members {
		setting.Secret = !engine.IsPublicHeader(m.Key)
		eachLeaf(m.Value, func(v *flows.Value) { s.leaf(v, setting, where, address) })
	}
}

// passed surveys the parameters that are given to another flow, by their names.
func (s *surveyor) passed(params *flows.Value, flow string, where Problem) {
	var names []engine.Setting
	for _, m := range params.Members {
		names = append(names, engine.Setting{Name: m.Key})
	}
	slices.SortFunc(names, func(a, b engine.Setting) int { return strings.Compare(a.Name, b.Name) })
	address := sync.OnceValue(func() string { return flow + " " + s.address(params, names) })
	for _, m := range params.Members {
		if engine.IsSecretParam(m.Key) {
			eachLeaf(m.Value, func(v *flows.Value) { s.leaf(v, engine.Setting{Name: m.Key, Secret: true}, where, address) })
		}
	}
}

func (s *surveyor) leaf(v *flows.Value, setting engine.Setting, where Problem, address func() string) {
	this := s.slots[v]
	if this == nil {
		this = &slot{where: where}
		s.slots[v] = this
	} else if !setting.Secret && len(fieldsOf(setting)) > 0 {
		return // it has been seen as one of the fields
	}
	source, computed := expr.IsExpression(v.Text)
	fromSecrets := computed && strings.Contains(source, "Secrets")
	hides := func(text string) bool {
		return setting.Secret && text != "" && (setting.Type == "" || setting.Hides(text))
	}
	reaches := strings.ToLower(setting.Name)
	if setting.Secret {
		reaches += " " + address()
	}
	this.reaches = append(this.reaches, reaches)
	this.secret = this.secret || !fromSecrets && (engine.SecretsInURLs(v.Text) != nil ||
		!computed && hides(v.Text) || computed && setting.Secret && !onlyParam().MatchString(source))
	this.literal = this.literal || this.secret && setting.Secret && !computed
	for _, param := range s.mentioned(v.Text) {
		if fields := fieldsOf(setting); computed && len(fields) > 0 { // as in "Destination": "=Params.Archive"
			s.object(param.Value, fields, where)
		}
		eachLeaf(param.Value, func(v *flows.Value) {
			read, hidden := s.slots[v], computed && !fromSecrets && hides(v.Text) && !namesSecret(v)
			read.reaches = append(read.reaches, reaches)
			read.secret = read.secret || hidden
			read.literal = read.literal || hidden && onlyParam().MatchString(source)
			read.plain = read.plain || computed && needsPlainParams(source)
		})
	}
}

func needsPlainParams(source string) bool {
	unnamed := func(mention []string) bool { return mention[1]+mention[2] == "" }
	return secretChoice().MatchString(source) || slices.ContainsFunc(paramMention().FindAllStringSubmatch(source, -1), unnamed)
}

func namesSecret(param *flows.Value) bool {
	_, ok := expr.SecretIn(param.Text)
	return ok
}

// mentioned returns the parameters that an expression may use.
func (s *surveyor) mentioned(text string) (params []flows.Member) {
	if !strings.Contains(text, "Params") {
		return nil
	}
	for _, match := range paramMention().FindAllStringSubmatch(text, -1) {
		if m := s.params.Get(match[1] + match[2]); m != nil {
			params = append(params, *m)
		} else if match[1]+match[2] == "" {
			return s.params.Members
		}
	}
	return params
}

// address gathers the settings of an object that decide which server it talks to.
func (s *surveyor) address(object *flows.Value, settings []engine.Setting) string {
	var parts []string
	for _, setting := range settings {
		if !addressName().MatchString(setting.Name) {
			continue
		}
		text := strings.TrimSpace(cmp.Or(s.resolve(object.Member(setting.Name)), setting.Default))
		if number, err := strconv.Atoi(text); err == nil && 0 < number && number <= len(setting.Choices) {
			text = setting.Choices[number-1]
		} else if setting.Name == "RemotePath" && !strings.HasPrefix(text, "=") {
			text = serverIn(text)
		}
		if text != "" && text != "0" {
			parts = append(parts, setting.Name+"="+strings.ToLower(text))
		}
	}
	return fmt.Sprintf("%q", parts)
}

// resolve returns a setting's value as text or, if that is not known yet, all that it depends on.
func (s *surveyor) resolve(v *flows.Value) string {
	if v.Kind >= flows.List {
		return fmt.Sprint(v.Any())
	}
	source, computed := expr.IsExpression(v.Text)
	if !computed {
		return source
	}
	if program, err := expr.Compile(source, expr.Scope{Params: s.values}); err == nil && program.Static() && len(program.Secrets()) == 0 {
		if result, err := program.Eval(&expr.Env{Params: s.values}); err == nil {
			return fmt.Sprint(result)
		}
	}
	text := v.Text
	for _, param := range s.mentioned(source) {
		text += fmt.Sprintf(" %q", fmt.Sprint(param.Value.Any()))
	}
	return text
}

// serverIn returns the server that a RemotePath names as a URL or a Windows share, if it does.
func serverIn(remotePath string) string {
	plain := store.Location{TransferProtocol: store.SMB}
	given := plain
	given.RemotePath = remotePath
	resolved, err := given.Resolve()
	if err != nil {
		return remotePath
	}
	plain, _ = plain.Resolve()
	if Server(resolved) == Server(plain) {
		return ""
	}
	return Server(resolved)
}

// Server names the server of a resolved location.
func Server(l store.Location) string {
	return fmt.Sprint(l.TransferProtocol, " ", strings.ToLower(l.RemoteHost), " ", l.Port, " ", l.Endpoint, l.JumpHost)
}
