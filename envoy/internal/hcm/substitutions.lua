-- Replaces text in a response's body as it streams, as nginx's sub_filter does. What to replace is data in the
-- route's filter context: it is searched for as plain text, never used as a pattern.

-- A text is a list of strings, and of one-element lists that name a variable in the request's metadata.
local function expand(handle, text)
  local variables, parts = handle:streamInfo():dynamicMetadata():get("lintel") or {}, {}
  for i, part in ipairs(text) do parts[i] = type(part) == "string" and part or variables[part[1]] or "" end
  return table.concat(parts)
end

-- The first place, from start on, where a text occurs or where the subject ends within it.
local function find(subject, text, start, partly)
  local at = subject:find(text, start, true)
  if at or not partly then return at or math.huge end
  local first = text:sub(1, 1)
  at = subject:find(first, math.max(start, #subject - #text + 2), true)
  while at and subject:sub(at) ~= text:sub(1, #subject - at + 1) do at = subject:find(first, at + 1, true) end
  return at or math.huge
end

-- Returns what can be sent, and the end that may be the start of a match.
local function replace(handle, text, rules, once, holds)
  -- Without a limit, a short text with a long replacement could take the memory of every tenant's proxy.
  local room = 256 * 1024 + 4 * #text
  local lower, parts, start = text:lower(), {}, 1
  for _, rule in ipairs(rules) do rule.at = 0 end
  while true do
    local earliest, at = nil, math.huge
    for i, rule in ipairs(rules) do
      if rule.at < start then rule.at = find(lower, rule.from, start, holds) end
      if rule.at < at then earliest, at = i, rule.at end
    end
    local rule = rules[earliest]
    if rule and #rule.to > room then
      handle:logWarn("sub_filter would make a part of a response too long, so the rest of that part is unchanged")
      rule, at = nil, math.huge
    end
    at = math.min(at, #text + 1)
    parts[#parts + 1] = text:sub(start, at - 1)
    if not rule or at + #rule.from - 1 > #text then return table.concat(parts), text:sub(at) end
    parts[#parts + 1], start, room = rule.to, at + #rule.from, room - #rule.to
    if once then table.remove(rules, earliest) end
  end
end

local function applies(headers, kind, types)
  local encoding = (headers:get("content-encoding") or ""):lower()
  if headers:get("content-length") == "0" or encoding ~= "" and encoding ~= "identity" then return false end
  if kind:find("^application/grpc") then return false end -- Its messages state their lengths.
  for _, wanted in ipairs(types or {}) do
    if wanted == kind then return true end
  end
  return not types
end

function envoy_on_response(handle)
  local context, headers = handle:filterContext(), handle:headers()
  local kind = (headers:get("content-type") or ""):match("^[^; ]*"):lower()
  if not applies(headers, kind, context:get("types")) then return end
  local rules = {}
  for _, pair in ipairs(context:get("pairs")) do
    local from = expand(handle, pair[1]):lower()
    if from ~= "" then rules[#rules + 1] = { from = from, to = expand(handle, pair[2]) } end
  end
  if #rules == 0 then return end

  headers:remove("content-length")
  local etag = headers:get("etag") or ""
  if not context:get("validators") then
    headers:remove("last-modified")
    headers:remove("etag")
  elseif etag:find('^"') then
    headers:replace("etag", "W/" .. etag)
  elseif not etag:find("^W/") then
    headers:remove("etag")
  end

  -- Nothing can be added to a body once its trailers have come, so nothing is held back from one that has them.
  local once, holds = context:get("once"), not headers:get("trailer")
  local held, sent, last = "", "", nil
  for chunk in handle:bodyChunks() do
    if #rules > 0 then
      local length = chunk:length()
      sent, held = replace(handle, held .. (length > 0 and chunk:getBytes(0, length) or ""), rules, once, holds)
      chunk:setBytes(sent)
      last = chunk
    end
  end
  if held ~= "" then last:setBytes(sent .. held) end
end
