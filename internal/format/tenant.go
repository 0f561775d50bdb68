package format

import "strings"

// A record ends in its tenant, if it has one. That is apart from the policy, so that scripts can cut it off and
// still parse only once what the tasks of many tenants have in common.
const tenantMark = "\t"

// Names that stand for a group of tenants in the public API, and that no tenant may have.
const (
	EachTenantName = "@each"
	NoTenantName   = "@none"
)

// A Tenant is the stored form of a tenant's name, in records, keys and fields alike.
type Tenant string

// The stored forms of the reserved names.
const (
	NoTenant   Tenant = ""
	EachTenant Tenant = "*"
)

// TenantNamed returns the stored form of a name. The empty name is that of tasks with no tenant.
func TenantNamed(name string) Tenant {
	switch name {
	case "", NoTenantName:
		return NoTenant
	case EachTenantName:
		return EachTenant
	}
	return Tenant(tenantMark + Escape(name))
}

// Name returns the tenant's name, or the reserved name that stands for it.
func (t Tenant) Name() string {
	switch t {
	case NoTenant:
		return NoTenantName
	case EachTenant:
		return EachTenantName
	}
	return Unescape(strings.TrimPrefix(string(t), tenantMark))
}

// CutTenant splits a stored text that may end in a tenant.
func CutTenant(text string) (string, Tenant) {
	if at := strings.Index(text, tenantMark); at >= 0 {
		return text[:at], Tenant(text[at:])
	}
	return text, NoTenant
}

// usualStride is how far one task moves a tenant of weight 1 back in its ring.
const usualStride = 1_000_000

// crowded is how many tasks of one tenant must wait in a partition for its submitters to spread them over all.
const crowded = 16

// largeRing is from how many tenants on a ring notes where its newcomers are, so that turns can grow.
const largeRing = 16
