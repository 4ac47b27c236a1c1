-- Edits the path, the query and response headers as the route's filter context says. That context is data: it is
-- compared and joined, never used as a pattern.
local function reprefix(text, rule)
  if text:sub(1, #rule[1]) ~= rule[1] then return text end
  return rule[2] .. text:sub(#rule[1] + 1)
end

-- In two steps, because one pattern would take quadratic time on a long run of spaces.
local function trim(text)
  local first = text:find("[^ ]")
  return first and text:match(".*[^ ]", first) or ""
end

local function new_attribute_value(name, value, domain, path)
  if domain and name == "domain" then
    local dot, host = value:match("^(%.?)(.*)")
    return host:lower() == domain[1] and dot .. domain[2]:gsub("^%.", "")
  end
  return path and name == "path" and value:sub(1, #path[1]) == path[1] and reprefix(value, path)
end

-- Like nginx, this tidies the spaces of a cookie that it edits, and leaves any other as it is.
local function edit_cookie(cookie, domain, path)
  local parts, edited = {}, false
  for part in (cookie .. ";"):gmatch("([^;]*);") do
    local name, sign, value = part:match("^([^=]*)(=?)(.*)")
    if #parts == 0 and sign == "" then return cookie end
    name, value = trim(name), trim(value)
    local new = #parts > 0 and sign ~= "" and new_attribute_value(name:lower(), value, domain, path)
    parts[#parts + 1], edited = name .. sign .. (new or value), edited or new
  end
  return edited and table.concat(parts, "; ") or cookie
end

local function flag_cookie(cookie, rules)
  local name = cookie:match("^%s*([^=;%s]*)"):lower()
  for _, rule in ipairs(rules) do
    if rule[1] == "" or rule[1] == name then
      for i = 2, #rule, 2 do
        cookie = cookie:gsub(";%s*([^;=%s]*)[^;]*", function(attribute) return attribute:lower() == rule[i] and "" end)
        if rule[i + 1] ~= "" then cookie = cookie .. "; " .. rule[i + 1] end
      end
      break
    end
  end
  return cookie
end

-- The default of nginx's charset_types.
local textual = {
  ["text/html"] = true, ["text/xml"] = true, ["text/plain"] = true, ["text/vnd.wap.wml"] = true,
  ["application/javascript"] = true, ["application/rss+xml"] = true,
}

local function escape(c) return ("%%%02X"):format(c:byte()) end

-- nginx decodes a path, and after a rewrite escapes it again, except for these characters.
local function unescape(hex)
  local c = string.char(tonumber(hex, 16))
  return c:find("[!$&'()*+,/:;=@%[%]]") and c or "%" .. hex:upper()
end

-- The router takes the new path from the metadata. No guard has seen a dot segment that decoding brings out,
-- so such a path keeps its escapes.
local function rewrite_path(handle, target)
  local metadata, as_sent, decoded = handle:streamInfo():dynamicMetadata(), {}, {}
  local variables = metadata:get("lintel") or {}
  for i, part in ipairs(target) do
    local literal = type(part) == "string"
    as_sent[i] = literal and part or variables[part[1]] or ""
    decoded[i] = not literal and part[2] and as_sent[i]:gsub("%%(%x%x)", unescape):gsub("//+", "/") or as_sent[i]
  end
  local path = table.concat(decoded)
  if ("/" .. path .. "/"):gsub("%%2E", "."):find("/%.%.?[/;]") then path = table.concat(as_sent) end
  metadata:set("lintel", "path", path == "" and "/" or path)
end

local function rewrite_query(handle, rule)
  local headers, parts = handle:headers(), {}
  local path, own = headers:get(":path"):match("^([^?]*)%??(.*)")
  local variables = handle:streamInfo():dynamicMetadata():get("lintel") or {}
  for i, part in ipairs(rule[1]) do
    if type(part) == "string" then
      parts[i] = part
    else
      parts[i] = (variables[part[1]] or ""):gsub('[^!"$-~]', escape)
      -- nginx escapes a capture of the path only if that had an escape or a plus.
      if part[2] and path:find("[%%+]") then parts[i] = parts[i]:gsub("[+&;]", escape) end
    end
  end
  local query = table.concat(parts)
  if own ~= "" and not rule[2] then query = query == "" and own or query .. "&" .. own end
  headers:replace(":path", query == "" and path or path .. "?" .. query)
end

local not_idempotent = {POST = true, PATCH = true, LOCK = true}

-- A target and a query are lists of strings, and of lists that name a variable in the request's metadata.
function envoy_on_request(handle)
  local context = handle:filterContext()
  local target, query = context:get("target"), context:get("query")
  -- Envoy takes no captures from a path of this length, which nginx refuses too.
  if target and #handle:headers():get(":path"):match("^[^?]*") >= 8192 then
    return handle:respond({[":status"] = "414", ["content-type"] = "text/plain"}, "URI Too Long\n")
  end
  if target then rewrite_path(handle, target) end
  if query then rewrite_query(handle, query) end
  -- The router adds these causes to those of the route's retry policy, and removes the header.
  local resend, headers = context:get("resend"), handle:headers()
  if resend and not not_idempotent[headers:get(":method")] then headers:replace("x-envoy-retry-on", resend) end
end

function envoy_on_response(handle)
  local context, headers = handle:filterContext(), handle:headers()
  if context:get("close") then handle:streamInfo():drainConnectionUponCompletion() end
  local location, domain, path = context:get("location"), context:get("domain"), context:get("path")
  if location then
    local target, refresh = headers:get("location"), headers:get("refresh")
    if target then headers:replace("location", reprefix(target, location)) end
    local lead, url = (refresh or ""):match("^(.-[Uu][Rr][Ll]=)(.*)$")
    if lead then headers:replace("refresh", lead .. reprefix(url, location)) end
  end
  local flags, charset = context:get("flags"), context:get("charset")
  if charset and not headers:get("content-encoding") then
    local kind = headers:get("content-type") or ""
    if textual[kind:lower()] then headers:replace("content-type", kind .. "; charset=" .. charset) end
  end
  if domain or path or flags then
    local cookies = {}
    for i = 1, headers:getNumValues("set-cookie") do
      cookies[i] = flag_cookie(edit_cookie(headers:getAtIndex("set-cookie", i - 1), domain, path), flags or {})
    end
    headers:remove("set-cookie")
    for _, cookie in ipairs(cookies) do headers:add("set-cookie", cookie) end
  end
  if ("200 201 204 206 301 302 303 304 307 308"):find(headers:get(":status"), 1, true) then
    for _, header in ipairs(context:get("success") or {}) do headers:add(header[1], header[2]) end
  end
end
